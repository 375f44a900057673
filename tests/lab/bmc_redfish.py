"""Run sushy-tools with a driver whose power is a hook. bmc.py starts it, with its directory."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import bcrypt
from sushy_tools import error
from sushy_tools.emulator import main
from sushy_tools.emulator.resources.systems import fakedriver

DIRECTORY = Path(sys.argv[1])
SETTINGS = json.loads((DIRECTORY / "settings.json").read_text())
ORDERS = {"On": "on", "ForceOn": "on", "ForceOff": "off", "GracefulShutdown": "shutdown"}


class HookDriver(fakedriver.FakeDriver):
    def _switch(self, identity, *words):
        command = [DIRECTORY / "switch", self.name(identity), *words]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    def get_power_state(self, identity):
        return self._switch(identity, "status").strip().title()

    def set_power_state(self, identity, state):
        if state not in ORDERS:
            raise error.NotSupportedError(f"Power state {state} is not supported")
        mode = "uefi" if self.get_boot_mode(identity) == "UEFI" else "bios"
        self._switch(identity, ORDERS[state], *([mode] if ORDERS[state] == "on" else []))


fakedriver.FakeDriver = HookDriver
digest = bcrypt.hashpw(SETTINGS["password"].encode(), bcrypt.gensalt(4)).decode()
(DIRECTORY / "users").write_text(f"{SETTINGS['user']}:{digest}\n")
main.app.configure(
    extra_config={
        "SUSHY_EMULATOR_AUTH_FILE": str(DIRECTORY / "users"),
        "SUSHY_EMULATOR_STATE_DIR": str(DIRECTORY),
        "SUSHY_EMULATOR_FAKE_DRIVER": True,
        "SUSHY_EMULATOR_FAKE_SYSTEMS": [
            {"uuid": str(uuid.uuid5(uuid.NAMESPACE_DNS, name)), "name": name, "nics": []}
            for name in SETTINGS["systems"]
        ],
    }
)
certificate = (str(DIRECTORY / "cert.pem"), str(DIRECTORY / "key.pem"))
main.app.run(SETTINGS["host"], SETTINGS["port"], ssl_context=certificate, load_dotenv=False)
