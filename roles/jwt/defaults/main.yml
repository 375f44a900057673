---
jwt_enabled:
jwt_key:
jwt_key_file:
