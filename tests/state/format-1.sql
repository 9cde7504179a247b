PRAGMA application_id = 1347178068;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE journal (
    loop TEXT, number INTEGER, at REAL NOT NULL, cycle INTEGER NOT NULL, result TEXT NOT NULL, reason TEXT NOT NULL,
    outcome TEXT, detail TEXT, query_seconds REAL, agent_seconds REAL, PRIMARY KEY (loop, number)
) WITHOUT ROWID;
INSERT INTO "journal" VALUES('d09219cc71e9',1,1798189200.0,1,'sent','no tick has completed yet','dispatch','asked',0.0,0.0);
INSERT INTO "journal" VALUES('d09219cc71e9',2,1798189500.0,2,'sent','the payload or its output changed','dispatch','asked',0.0,0.0);
INSERT INTO "journal" VALUES('d09219cc71e9',3,1798189800.0,3,'unchanged','no change, and no resend is due',NULL,NULL,0.0,NULL);
CREATE TABLE loops (id TEXT PRIMARY KEY, label TEXT NOT NULL, state TEXT NOT NULL, checksum INTEGER NOT NULL);
INSERT INTO "loops" VALUES('d09219cc71e9','{"id": "d09219cc71e9", "path": "/srv/app/payload.md", "key": null, "values": {}, "arguments": []}','{"kind": "monitor", "park_threshold": 8, "checked": "2bc03b2a7f722b472870424e1d760869", "cycle": 3, "clock": 1798189800.0, "last_action": 1798189500.0, "last_dispatch": 1798189500.0, "last_complete_cycle": 2, "awaited_entry": null, "no_change": 2, "no_push": 0, "has_baseline": true, "seen": "cf4121512615c38a22cdec27682f4cb0", "owed": null, "recheck_at": null, "sends": [1798189200.0, 1798189500.0], "parked_by_hand": false, "parked": null, "parked_at": 0, "parked_sends": [], "claim": "dispatch asked", "situation": "cf4121512615c38a22cdec27682f4cb0", "escalated_in": null, "escalation_untold": false, "failures": 0, "agent_failures": 0, "failed_at": 0, "error": "", "interrupted": false, "flight": null, "told": {}, "calls": 2, "calls_saved": 1}',1085611757);
CREATE TABLE panes (scope TEXT PRIMARY KEY, content TEXT NOT NULL);
INSERT INTO "panes" VALUES('d09219cc71e9:8089d13cb70285c0','{"panes": {"pane": {"name": "pane", "life": "", "signature": "62b67e1f685b7fef", "matches": 2, "steady_since": 1798200907.3164322, "changed_in": "", "read_in": "cycle 3", "candidate_since": 1798200907.3164322, "operation": "", "operation_program": "", "operation_since": 0, "shown_at": 1798200907.7732766, "shown_turn": 3, "shown_summary": ">"}}, "offer": {"pane": "pane", "at": 1798200908.161011, "summary": ">"}, "gone": {}, "number": 3, "cycle": 3}');
CREATE TABLE progress (loop TEXT, digest BLOB, PRIMARY KEY (loop, digest)) WITHOUT ROWID;
INSERT INTO "progress" VALUES('d09219cc71e9',X'7902699BE42C8A8E46FBBB4501726517');
CREATE TABLE snapshots (loop TEXT PRIMARY KEY, content TEXT NOT NULL);
INSERT INTO "snapshots" VALUES('d09219cc71e9','{"(the payload''s text)": "5af093b100556c3e146a7e0eb6e28970", "cat data": "two", "payloadlint panes --list-command ''echo pane'' --read-command cat --idle-after 0s": "pane pane idle: a prompt at the bottom, and identical full reads for at least 0s"}');
COMMIT;
