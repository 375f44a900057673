-- A ledger without holds, notes or changes, as Motley wrote it in the simulation: the upgrade to
-- `new` has passed on a1, and waits for a job on a2.
PRAGMA application_id = 1297370201;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (id INTEGER PRIMARY KEY, time REAL NOT NULL, generation INTEGER NOT NULL, host TEXT, kind TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1798590159.48731,1,'a1','reserved','canary of a_64g_9f60ea4c');
INSERT INTO "events" VALUES(2,1.79859015949163269999e+09,1,'a1','checking','the gates on old');
INSERT INTO "events" VALUES(3,1.798590159501737833e+09,1,'a1','checked','on old (discovery, job, cpu; W: correctness)');
INSERT INTO "events" VALUES(4,1.79859015951264047624e+09,1,'a1','draining','canary of a_64g_9f60ea4c');
INSERT INTO "events" VALUES(5,1.79859015951626753813e+09,1,'a1','changing','old to new');
INSERT INTO "events" VALUES(6,1.79859015952789950366e+09,1,'a1','passed','on new (discovery, job, cpu; W: correctness)');
INSERT INTO "events" VALUES(7,1.7985901595327227116e+09,1,'a1','resumed','in service on new');
INSERT INTO "events" VALUES(8,1.79859015953822660451e+09,1,'a2','draining','class a_64g_9f60ea4c');
INSERT INTO "events" VALUES(9,1.79859015954204630848e+09,1,'a2','waiting','for job 7; it takes no new job');
CREATE TABLE evidence (id INTEGER PRIMARY KEY, time REAL NOT NULL, entry TEXT NOT NULL);
INSERT INTO "evidence" VALUES(1,1.79859015950179910656e+09,'{"class": "a_64g_9f60ea4c", "gates": {"cpu": {"cause": null, "status": "passed", "values": {}}, "discovery": {"cause": null, "status": "passed", "values": {"accelerators": 0}}, "job": {"cause": null, "status": "passed", "values": {"gpus": 0}}}, "host": "a1", "image": null, "key": null, "release": "old", "stack": {"driver": null, "packages": {"runtime": "1"}}, "status": "passed", "workload": null}');
INSERT INTO "evidence" VALUES(2,1.79859015950183367734e+09,'{"class": "a_64g_9f60ea4c", "gates": {"correctness": {"cause": null, "status": "passed", "values": {}}}, "host": "a1", "image": null, "key": "0d1610b4458c", "release": "old", "stack": {"driver": null, "packages": {"runtime": "1"}}, "status": "passed", "workload": "W"}');
INSERT INTO "evidence" VALUES(3,1.79859015952794241898e+09,'{"class": "a_64g_9f60ea4c", "gates": {"cpu": {"cause": null, "status": "passed", "values": {}}, "discovery": {"cause": null, "status": "passed", "values": {"accelerators": 0}}, "job": {"cause": null, "status": "passed", "values": {"gpus": 0}}}, "host": "a1", "image": null, "key": null, "release": "new", "stack": {"driver": null, "packages": {"runtime": "2"}}, "status": "passed", "workload": null}');
INSERT INTO "evidence" VALUES(4,1.79859015952796268459e+09,'{"class": "a_64g_9f60ea4c", "gates": {"correctness": {"cause": null, "status": "passed", "values": {}}}, "host": "a1", "image": null, "key": "0d1610b4458c", "release": "new", "stack": {"driver": null, "packages": {"runtime": "2"}}, "status": "passed", "workload": "W"}');
CREATE TABLE lock (ledger TEXT NOT NULL, generation INTEGER NOT NULL, holder TEXT, expires REAL);
INSERT INTO "lock" VALUES('0a81b341524245b1acd8ffc60412ee81',1,'me',1.7985902195457694531e+09);
CREATE TABLE nodes (host TEXT PRIMARY KEY, record TEXT, "release" TEXT, step TEXT);
INSERT INTO "nodes" VALUES('a1','{"address": null, "hardware": {"accelerators": [], "cpu": {"arch": "x86_64", "cores": 4, "model": "cpu", "sockets": 1, "threads": 4}, "drivers": {}, "firmware": {"bios": "1"}, "format": 1, "lost_accelerators": [], "memory_mib": 64000, "nics": [], "numa": [], "nvswitches": [], "warnings": []}, "hostname": "a1"}','{"canary": true, "name": "new", "previous": {"before": {}, "fallback": {"name": "old", "qualified": false, "stack": {"driver": null, "packages": {"runtime": "1"}}}, "kernel": null}, "qualified": 1000, "stack": {"driver": null, "packages": {"runtime": "2"}}}','null');
INSERT INTO "nodes" VALUES('a2','{"address": null, "hardware": {"accelerators": [], "cpu": {"arch": "x86_64", "cores": 4, "model": "cpu", "sockets": 1, "threads": 4}, "drivers": {}, "firmware": {"bios": "1"}, "format": 1, "lost_accelerators": [], "memory_mib": 64000, "nics": [], "numa": [], "nvswitches": [], "warnings": []}, "hostname": "a2"}','{"name": "old", "qualified": false, "stack": {"driver": null, "packages": {"runtime": "1"}}}','{"before": {}, "canary": false, "class": "a_64g_9f60ea4c", "dirty": false, "fallback": {"name": "old", "qualified": false, "stack": {"driver": null, "packages": {"runtime": "1"}}}, "goal": "upgrade", "kernel": null, "state": "waiting", "target": {"name": "new", "stack": {"driver": null, "packages": {"runtime": "2"}}}}');
CREATE INDEX events_by_generation ON events (generation);
COMMIT;
