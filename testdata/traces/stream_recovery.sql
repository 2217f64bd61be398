-- ======== Append: Commit reconciles, publish reply lost
/* A */ <read 1: system.databases system.settings>;
-- Stream
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ SELECT name FROM system.databases WHERE name = 'db';
/* C */ CREATE TABLE IF NOT EXISTS journal (id String, slot UInt8, serial Int64, position String, record String, epoch_0 UInt8 ALIAS 0 COMMENT '{"epoch":0,"holder":""}', version_0 UInt8 ALIAS 0 COMMENT '{"serial":0,"slot":0,"pending":false,"epoch":0,"holder":""}') ENGINE = ReplacingMergeTree(serial) ORDER BY (id, slot) SETTINGS old_parts_lifetime = 10 COMMENT '{"format":1,"name":"s","cluster":"","id":"<random>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_0, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":1,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
-- Commit
/* F */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* B */ <read 4: 'stage1' system.mutations system.parts system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock2 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 1, 68719476737, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid1>","action":"move","candidate":"<uuid1>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid2>","before":{"1":{"first_block":1,"version":1,"rows":2}}}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_0, ADD COLUMN version_1 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H reply lost */ ALTER TABLE stage1 MOVE PARTITION ID '1' TO TABLE t;
/* D */ RENAME TABLE stage1 TO stage3;
/* D */ SELECT '';
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'stage3' system.mutations system.parts system.tables>;
/* B */ <read 5: 'stage3' 't' system.parts>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000);
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock2;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage3 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner5 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage6 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
-- Close
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS owner5;

-- ======== Append: reopening recovers, publish request lost
/* A */ <read 1: system.databases system.settings>;
-- Stream
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":2}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_<random>, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":2,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* I */ SELECT position, record FROM journal WHERE id = '<random>' AND slot = 1 AND serial = 68719476737 LIMIT 1;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 3: system.tables>;
/* D */ RENAME TABLE stage1 TO stage2;
/* B */ <read 3: system.tables>;
/* D */ SELECT '';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* B */ <read 4: 'stage2' system.mutations system.parts system.tables>;
/* D */ RENAME TABLE stage2 TO stage3;
/* D */ SELECT '';
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'stage3' system.mutations system.parts system.tables>;
/* B */ <read 5: 'stage3' 't' system.parts>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000);
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 0, 137438953473, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid1>","action":"move","candidate":"<uuid1>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid2>","before":{"1":{"first_block":1,"version":1,"rows":2}}}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":true,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ ALTER TABLE stage3 MOVE PARTITION ID '1' TO TABLE t;
/* D */ ALTER TABLE journal DROP COLUMN version_2, ADD COLUMN version_3 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":false,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage3 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner5 RENAME COLUMN alive TO swept;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* B */ <read 3: system.tables>;
/* D */ SELECT '';
/* H */ DROP TABLE IF EXISTS lock6;
/* H */ DROP TABLE IF EXISTS owner5;
-- Close

-- ======== Append: reopening recovers, publish reply lost
/* A */ <read 1: system.databases system.settings>;
-- Stream
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":2}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_<random>, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":2,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* I */ SELECT position, record FROM journal WHERE id = '<random>' AND slot = 1 AND serial = 68719476737 LIMIT 1;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 3: system.tables>;
/* D */ RENAME TABLE stage1 TO stage2;
/* B */ <read 3: system.tables>;
/* D */ SELECT '';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* B */ <read 4: 'stage2' system.mutations system.parts system.tables>;
/* D */ RENAME TABLE stage2 TO stage3;
/* D */ SELECT '';
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'stage3' system.mutations system.parts system.tables>;
/* B */ <read 5: 'stage3' 't' system.parts>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000);
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage3 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner5 RENAME COLUMN alive TO swept;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* B */ <read 3: system.tables>;
/* D */ SELECT '';
/* H */ DROP TABLE IF EXISTS lock6;
/* H */ DROP TABLE IF EXISTS owner5;
-- Close

-- ======== Merge: Commit reconciles, publish reply lost
/* A */ <read 1: system.databases system.settings>;
-- Stream
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ SELECT name FROM system.databases WHERE name = 'db';
/* C */ CREATE TABLE IF NOT EXISTS journal (id String, slot UInt8, serial Int64, position String, record String, epoch_0 UInt8 ALIAS 0 COMMENT '{"epoch":0,"holder":""}', version_0 UInt8 ALIAS 0 COMMENT '{"serial":0,"slot":0,"pending":false,"epoch":0,"holder":""}') ENGINE = ReplacingMergeTree(serial) ORDER BY (id, slot) SETTINGS old_parts_lifetime = 10 COMMENT '{"format":1,"name":"s","cluster":"","id":"<random>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_0, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":1,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT '' FROM system.processes WHERE 0 UNION ALL SELECT '' FROM system.detached_parts WHERE 0;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* D */ EXCHANGE TABLES stage3 AND stage4;
-- Commit
/* F */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* I */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* E */ CREATE TABLE IF NOT EXISTS stage5 AS stage1;
/* D */ ALTER TABLE stage5 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ SELECT engine, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer') AND position(create_table_query, 't');
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* E */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* D */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* E */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM t;
/* L */ CREATE TABLE stage9 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* M */ INSERT INTO stage8 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage9) AND __chsink_sequence % 65536 = 0;
/* B */ <read 6: 'stage8' system.parts>;
/* B */ <read 6: 'stage6' system.parts>;
/* N */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM t WHERE _partition_id IN ('1') AND (id) IN (SELECT id FROM stage9)), 0)), toString(ifNull((0), 0)) FROM stage6 WHERE (id) IN (SELECT id FROM stage9) GROUP BY _part;
/* O */ INSERT INTO stage7 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage6 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage9), 0);
/* N */ SELECT toString(count()) FROM stage6 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage9), 0);
/* H */ ALTER TABLE stage5 ATTACH PARTITION ID '1' FROM stage6;
/* H */ ALTER TABLE stage6 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage7, ATTACH PARTITION ALL FROM stage8;
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '2' FROM t;
/* H */ ALTER TABLE stage5 ATTACH PARTITION ID '2' FROM stage6;
/* B */ <read 4: 'stage6' system.mutations system.parts system.tables>;
/* D */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS lock10 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1},"records":{"t":{"live":"<uuid1>","candidate":"<uuid2>","baseline":"stage5","before":{"1":{"first_block":1,"version":1,"rows":2},"2":{"first_block":2,"version":2,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":2,"2":3}}}}}';
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 1, 68719476737, '1' AS position, '[{"name":"t","mode":"merge","arguments":{"Keep":null,"Version":"","Deleted":"","Unchanged":""},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid3>","action":"exchange","candidate":"<uuid2>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid1>"}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_0, ADD COLUMN version_1 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D reply lost */ EXCHANGE TABLES stage6 AND t;
/* D */ RENAME TABLE stage6 TO stage11;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage11';
/* B */ <read 7: 'stage11' system.mutations system.parts system.processes system.tables>;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock10, stage3, stage4;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS stage7 SYNC;
/* H */ DROP TABLE IF EXISTS stage8 SYNC;
/* H */ DROP TABLE IF EXISTS stage9 SYNC;
/* H */ DROP TABLE IF EXISTS stage11 SYNC;
/* H */ DROP TABLE IF EXISTS stage12 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner13 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage14 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
/* C */ CREATE TABLE IF NOT EXISTS stage15 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
-- Close
/* H */ DROP TABLE IF EXISTS stage15 SYNC;
/* H */ DROP TABLE IF EXISTS stage14 SYNC;
/* H */ DROP TABLE IF EXISTS owner13;

-- ======== Merge: reopening recovers, publish request lost
/* A */ <read 1: system.databases system.settings>;
-- Stream
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":2}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_<random>, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":2,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* I */ SELECT position, record FROM journal WHERE id = '<random>' AND slot = 1 AND serial = 68719476737 LIMIT 1;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 3: system.tables>;
/* D */ RENAME TABLE stage1 TO stage2;
/* D */ RENAME TABLE stage3 TO stage4;
/* B */ <read 3: system.tables>;
/* D */ SELECT '';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage5 AS t;
/* J */ SELECT toString(count()) FROM t;
/* E */ CREATE TABLE IF NOT EXISTS stage6 AS stage5;
/* D */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ SELECT engine, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer') AND position(create_table_query, 't');
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* E */ CREATE TABLE IF NOT EXISTS stage7 AS stage5;
/* D */ ALTER TABLE stage7 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage8 AS stage5;
/* E */ CREATE TABLE IF NOT EXISTS stage9 AS stage5;
/* H */ ALTER TABLE stage7 ATTACH PARTITION ID '1' FROM t;
/* L */ CREATE TABLE stage10 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* M */ INSERT INTO stage9 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage10) AND __chsink_sequence % 65536 = 0;
/* B */ <read 6: 'stage9' system.parts>;
/* B */ <read 6: 'stage7' system.parts>;
/* N */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM stage7 WHERE _partition_id IN ('1') AND (id) IN (SELECT id FROM stage10)), 0)), toString(ifNull((0), 0)) FROM stage7 WHERE (id) IN (SELECT id FROM stage10) GROUP BY _part;
/* O */ INSERT INTO stage8 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage7 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage10), 0);
/* N */ SELECT toString(count()) FROM stage7 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage10), 0);
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM stage7;
/* H */ ALTER TABLE stage7 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage8, ATTACH PARTITION ALL FROM stage9;
/* H */ ALTER TABLE stage7 ATTACH PARTITION ID '2' FROM t;
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '2' FROM stage7;
/* B */ <read 4: 'stage7' system.mutations system.parts system.tables>;
/* D */ ALTER TABLE stage7 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":2},"records":{"t":{"live":"<uuid1>","candidate":"<uuid2>","baseline":"stage6","before":{"1":{"first_block":1,"version":1,"rows":2},"2":{"first_block":2,"version":2,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":2,"2":3}}}}}';
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 0, 137438953473, '1' AS position, '[{"name":"t","mode":"merge","arguments":{"Keep":null,"Version":"","Deleted":"","Unchanged":""},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid3>","action":"exchange","candidate":"<uuid2>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid1>"}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":true,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ EXCHANGE TABLES stage7 AND t;
/* B */ <read 7: 'stage7' system.mutations system.parts system.processes system.tables>;
/* D */ ALTER TABLE journal DROP COLUMN version_2, ADD COLUMN version_3 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":false,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS stage7 SYNC;
/* H */ DROP TABLE IF EXISTS stage8 SYNC;
/* H */ DROP TABLE IF EXISTS stage9 SYNC;
/* H */ DROP TABLE IF EXISTS stage10 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner11 RENAME COLUMN alive TO swept;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = '__chsink_retained_856a5aa8_baa015427bded4eb';
/* B */ <read 8: system.tables>;
/* B */ <read 8: system.tables>;
/* B */ <read 3: system.tables>;
/* H */ DROP TABLE IF EXISTS stage12;
/* H */ DROP TABLE IF EXISTS stage13;
/* H */ DROP TABLE IF EXISTS stage14;
/* H */ DROP TABLE IF EXISTS stage15;
/* H */ DROP TABLE IF EXISTS stage16;
/* H */ DROP TABLE IF EXISTS stage17;
/* H */ DROP TABLE IF EXISTS stage18;
/* D */ SELECT '';
/* H */ DROP TABLE IF EXISTS lock19;
/* H */ DROP TABLE IF EXISTS owner11;
-- Close

-- ======== Merge: reopening recovers, publish reply lost
/* A */ <read 1: system.databases system.settings>;
-- Stream
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":2}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_<random>, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":2,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* I */ SELECT position, record FROM journal WHERE id = '<random>' AND slot = 1 AND serial = 68719476737 LIMIT 1;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 3: system.tables>;
/* D */ RENAME TABLE stage1 TO stage2;
/* B */ <read 3: system.tables>;
/* D */ SELECT '';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner3 RENAME COLUMN alive TO swept;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = '__chsink_retained_856a5aa8_32b28f960afdc747';
/* B */ <read 9: system.tables>;
/* B */ <read 9: system.tables>;
/* B */ <read 7: 'stage4' system.mutations system.parts system.processes system.tables>;
/* B */ <read 3: system.tables>;
/* H */ DROP TABLE IF EXISTS stage5;
/* H */ DROP TABLE IF EXISTS stage6;
/* H */ DROP TABLE IF EXISTS stage7;
/* H */ DROP TABLE IF EXISTS stage8;
/* H */ DROP TABLE IF EXISTS stage4;
/* H */ DROP TABLE IF EXISTS stage9;
/* H */ DROP TABLE IF EXISTS stage10;
/* H */ DROP TABLE IF EXISTS stage11;
/* D */ SELECT '';
/* H */ DROP TABLE IF EXISTS lock12;
/* H */ DROP TABLE IF EXISTS owner3;
-- Close

-- ======== Append with a materialized view: Commit reconciles, publish reply lost
/* A */ <read 1: system.databases system.settings>;
-- Stream
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ SELECT name FROM system.databases WHERE name = 'db';
/* C */ CREATE TABLE IF NOT EXISTS journal (id String, slot UInt8, serial Int64, position String, record String, epoch_0 UInt8 ALIAS 0 COMMENT '{"epoch":0,"holder":""}', version_0 UInt8 ALIAS 0 COMMENT '{"serial":0,"slot":0,"pending":false,"epoch":0,"holder":""}') ENGINE = ReplacingMergeTree(serial) ORDER BY (id, slot) SETTINGS old_parts_lifetime = 10 COMMENT '{"format":1,"name":"s","cluster":"","id":"<random>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_0, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":1,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* B */ <read 2: 'v' system.columns system.databases system.tables>;
/* B */ <read 2: 'copy' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY __chsink_sequence SETTINGS non_replicated_deduplication_window = 10000;
-- Commit
/* F */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* I */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(ifNull(total_rows, 0)), toString(ifNull(total_bytes_uncompressed, 0)) FROM system.tables WHERE database = 'db' AND table = 'stage2';
/* I */ SELECT toString(min(__chsink_sequence)), toString(max(__chsink_sequence) + 1) FROM stage2;
/* C */ CREATE TABLE IF NOT EXISTS lock3 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ <read 2: 'v' system.columns system.databases system.tables>;
/* B */ <read 2: 'copy' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'copy' system.mutations system.parts system.tables>;
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 1, 68719476737, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid1>","action":"feed","candidate":"<uuid1>","query_id":"<id>-publish","checked_at":<now>,"blocks":{"from":0,"step":10674831360,"end":65537,"marks":[{"database":"db","table":"t","uuid":"<uuid2>","block":2,"window":10000,"rows":4},{"database":"db","table":"copy","uuid":"<uuid3>","block":0,"window":100,"rows":0}]}}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_0, ADD COLUMN version_1 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* P reply lost */ INSERT INTO t (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence >= 0 AND __chsink_sequence < 10674831360 ORDER BY __chsink_sequence;
/* Q */ SELECT '';
/* D */ RENAME TABLE stage2 TO stage4;
/* D */ SELECT '';
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'stage4' system.mutations system.parts system.tables>;
/* B */ <read 5: 'stage4' 't' system.parts>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000);
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ <read 2: 'v' system.columns system.databases system.tables>;
/* B */ <read 2: 'copy' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'copy' system.mutations system.parts system.tables>;
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 0, 68719476738, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid1>","action":"feed","candidate":"<uuid1>","query_id":"<id>-publish","checked_at":<now>,"blocks":{"from":0,"step":10674831360,"end":65537,"marks":[{"database":"db","table":"t","uuid":"<uuid2>","block":2,"window":10000,"rows":4},{"database":"db","table":"copy","uuid":"<uuid3>","block":0,"window":100,"rows":0}]}}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476738,"slot":0,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* P */ INSERT INTO t (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage4 WHERE __chsink_sequence >= 0 AND __chsink_sequence < 10674831360 ORDER BY __chsink_sequence;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000);
/* D */ ALTER TABLE journal DROP COLUMN version_2, ADD COLUMN version_3 UInt8 ALIAS 0 COMMENT '{"serial":68719476738,"slot":0,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock3;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner6 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage7 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
/* C */ CREATE TABLE IF NOT EXISTS stage8 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY __chsink_sequence SETTINGS non_replicated_deduplication_window = 10000;
-- Close
/* H */ DROP TABLE IF EXISTS stage8 SYNC;
/* H */ DROP TABLE IF EXISTS stage7 SYNC;
/* H */ DROP TABLE IF EXISTS owner6;

-- ======== Append with a materialized view: reopening recovers, publish request lost
/* A */ <read 1: system.databases system.settings>;
-- Stream
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":2}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_<random>, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":2,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* I */ SELECT position, record FROM journal WHERE id = '<random>' AND slot = 1 AND serial = 68719476737 LIMIT 1;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 3: system.tables>;
/* D */ RENAME TABLE stage1 TO stage2;
/* B */ <read 3: system.tables>;
/* D */ SELECT '';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* D */ RENAME TABLE stage2 TO stage3;
/* D */ SELECT '';
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'stage3' system.mutations system.parts system.tables>;
/* B */ <read 5: 'stage3' 't' system.parts>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000);
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ <read 2: 'v' system.columns system.databases system.tables>;
/* B */ <read 2: 'copy' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'copy' system.mutations system.parts system.tables>;
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 0, 137438953473, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid1>","action":"feed","candidate":"<uuid1>","query_id":"<id>-publish","checked_at":<now>,"blocks":{"from":0,"step":10674831360,"end":65537,"marks":[{"database":"db","table":"t","uuid":"<uuid2>","block":2,"window":10000,"rows":4},{"database":"db","table":"copy","uuid":"<uuid3>","block":0,"window":100,"rows":0}]}}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":true,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* P */ INSERT INTO t (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage3 WHERE __chsink_sequence >= 0 AND __chsink_sequence < 10674831360 ORDER BY __chsink_sequence;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000);
/* D */ ALTER TABLE journal DROP COLUMN version_2, ADD COLUMN version_3 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":false,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage3 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner5 RENAME COLUMN alive TO swept;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* B */ <read 3: system.tables>;
/* H */ DROP TABLE IF EXISTS stage6;
/* D */ SELECT '';
/* H */ DROP TABLE IF EXISTS lock7;
/* H */ DROP TABLE IF EXISTS owner5;
-- Close

-- ======== Append with a materialized view: reopening recovers, publish reply lost
/* A */ <read 1: system.databases system.settings>;
-- Stream
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":2}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_<random>, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":2,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* I */ SELECT position, record FROM journal WHERE id = '<random>' AND slot = 1 AND serial = 68719476737 LIMIT 1;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 3: system.tables>;
/* D */ RENAME TABLE stage1 TO stage2;
/* B */ <read 3: system.tables>;
/* D */ SELECT '';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* D */ RENAME TABLE stage2 TO stage3;
/* D */ SELECT '';
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'stage3' system.mutations system.parts system.tables>;
/* B */ <read 5: 'stage3' 't' system.parts>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000);
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ <read 2: 'v' system.columns system.databases system.tables>;
/* B */ <read 2: 'copy' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: 'copy' system.mutations system.parts system.tables>;
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 0, 137438953473, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid1>","action":"feed","candidate":"<uuid1>","query_id":"<id>-publish","checked_at":<now>,"blocks":{"from":0,"step":10674831360,"end":65537,"marks":[{"database":"db","table":"t","uuid":"<uuid2>","block":2,"window":10000,"rows":4},{"database":"db","table":"copy","uuid":"<uuid3>","block":0,"window":100,"rows":0}]}}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":true,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* P */ INSERT INTO t (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage3 WHERE __chsink_sequence >= 0 AND __chsink_sequence < 10674831360 ORDER BY __chsink_sequence;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000);
/* D */ ALTER TABLE journal DROP COLUMN version_2, ADD COLUMN version_3 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":false,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage3 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner5 RENAME COLUMN alive TO swept;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 3: system.tables>;
/* B */ <read 3: system.tables>;
/* H */ DROP TABLE IF EXISTS stage6;
/* D */ SELECT '';
/* H */ DROP TABLE IF EXISTS lock7;
/* H */ DROP TABLE IF EXISTS owner5;
-- Close

-- ======== Merge: a run that waits for the lock recovers, publish request lost
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT '' FROM system.processes WHERE 0 UNION ALL SELECT '' FROM system.detached_parts WHERE 0;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner1 RENAME COLUMN alive TO swept;
/* E */ CREATE TABLE IF NOT EXISTS stage2 AS t;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage5 (probe UInt8) ENGINE = Memory COMMENT '';
/* D */ EXCHANGE TABLES stage4 AND stage5;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* F */ INSERT INTO stage3 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* I */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage3'), '') FROM stage3;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* E */ CREATE TABLE IF NOT EXISTS stage6 AS stage2;
/* D */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ SELECT engine, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer') AND position(create_table_query, 't');
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage3) GROUP BY _partition_id;
/* E */ CREATE TABLE IF NOT EXISTS stage7 AS stage2;
/* D */ ALTER TABLE stage7 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage8 AS stage2;
/* E */ CREATE TABLE IF NOT EXISTS stage9 AS stage2;
/* H */ ALTER TABLE stage7 ATTACH PARTITION ID '2' FROM t;
/* L */ CREATE TABLE stage10 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage3 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* M */ INSERT INTO stage9 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage3 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage10) AND __chsink_sequence % 65536 = 0;
/* B */ <read 6: 'stage9' system.parts>;
/* B */ <read 6: 'stage7' system.parts>;
/* N */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM t WHERE _partition_id IN ('2') AND (id) IN (SELECT id FROM stage10)), 0)), toString(ifNull((0), 0)) FROM stage7 WHERE (id) IN (SELECT id FROM stage10) GROUP BY _part;
/* O */ INSERT INTO stage8 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage7 WHERE _part IN ('2_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage10), 0);
/* N */ SELECT toString(count()) FROM stage7 WHERE _part IN ('2_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage10), 0);
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '2' FROM stage7;
/* H */ ALTER TABLE stage7 DROP PART '2_1_1_0', ATTACH PARTITION ALL FROM stage8, ATTACH PARTITION ALL FROM stage9;
/* H */ ALTER TABLE stage7 ATTACH PARTITION ID '1' FROM t;
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM stage7;
/* B */ <read 4: 'stage7' system.mutations system.parts system.tables>;
/* D */ ALTER TABLE stage7 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS lock11 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* D */ ALTER TABLE lock11 RENAME COLUMN choosing TO turn_1;
/* B */ <read 3: system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner12 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":2}}';
/* D */ ALTER TABLE journal DROP COLUMN epoch_<random>, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":2,"holder":"<run>"}';
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* I */ SELECT position, record FROM journal WHERE id = '<random>' AND slot = 1 AND serial = 68719476737 LIMIT 1;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* D */ ALTER TABLE owner12 COMMENT COLUMN alive '<id>';
/* B */ <read 3: system.tables>;
/* D */ RENAME TABLE stage13 TO stage14;
/* D */ RENAME TABLE stage15 TO stage16;
/* B */ <read 3: system.tables>;
/* D */ SELECT '';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage14' system.columns system.databases system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage17 AS t;
/* J */ SELECT toString(count()) FROM t;
/* E */ CREATE TABLE IF NOT EXISTS stage18 AS stage17;
/* D */ ALTER TABLE stage18 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ SELECT engine, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer') AND position(create_table_query, 't');
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage14) GROUP BY _partition_id;
/* E */ CREATE TABLE IF NOT EXISTS stage19 AS stage17;
/* D */ ALTER TABLE stage19 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage20 AS stage17;
/* E */ CREATE TABLE IF NOT EXISTS stage21 AS stage17;
/* H */ ALTER TABLE stage19 ATTACH PARTITION ID '1' FROM t;
/* L */ CREATE TABLE stage22 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage14 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* M */ INSERT INTO stage21 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage14 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage22) AND __chsink_sequence % 65536 = 0;
/* B */ <read 6: 'stage21' system.parts>;
/* B */ <read 6: 'stage19' system.parts>;
/* N */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM stage19 WHERE _partition_id IN ('1') AND (id) IN (SELECT id FROM stage22)), 0)), toString(ifNull((0), 0)) FROM stage19 WHERE (id) IN (SELECT id FROM stage22) GROUP BY _part;
/* O */ INSERT INTO stage20 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage19 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage22), 0);
/* N */ SELECT toString(count()) FROM stage19 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage22), 0);
/* H */ ALTER TABLE stage18 ATTACH PARTITION ID '1' FROM stage19;
/* H */ ALTER TABLE stage19 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage20, ATTACH PARTITION ALL FROM stage21;
/* H */ ALTER TABLE stage19 ATTACH PARTITION ID '2' FROM t;
/* H */ ALTER TABLE stage18 ATTACH PARTITION ID '2' FROM stage19;
/* B */ <read 4: 'stage19' system.mutations system.parts system.tables>;
/* D */ ALTER TABLE stage19 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ ALTER TABLE owner12 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":2},"records":{"t":{"live":"<uuid1>","candidate":"<uuid2>","baseline":"stage18","before":{"1":{"first_block":1,"version":1,"rows":2},"2":{"first_block":2,"version":2,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":2,"2":3}}}}}';
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 0, 137438953473, '1' AS position, '[{"name":"t","mode":"merge","arguments":{"Keep":null,"Version":"","Deleted":"","Unchanged":""},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid3>","action":"exchange","candidate":"<uuid2>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid1>"}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":true,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ EXCHANGE TABLES stage19 AND t;
/* B */ <read 7: 'stage19' system.mutations system.parts system.processes system.tables>;
/* D */ ALTER TABLE journal DROP COLUMN version_2, ADD COLUMN version_3 UInt8 ALIAS 0 COMMENT '{"serial":137438953473,"slot":0,"pending":false,"epoch":2,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS stage14 SYNC;
/* H */ DROP TABLE IF EXISTS stage16 SYNC;
/* H */ DROP TABLE IF EXISTS stage17 SYNC;
/* H */ DROP TABLE IF EXISTS stage18 SYNC;
/* H */ DROP TABLE IF EXISTS stage19 SYNC;
/* H */ DROP TABLE IF EXISTS stage20 SYNC;
/* H */ DROP TABLE IF EXISTS stage21 SYNC;
/* H */ DROP TABLE IF EXISTS stage22 SYNC;
/* H */ DROP TABLE IF EXISTS owner12;
/* B */ <read 3: system.tables>;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = '__chsink_retained_856a5aa8_723f18f0f57f362d';
/* B */ <read 10: system.tables>;
/* B */ <read 10: system.tables>;
/* B */ <read 3: system.tables>;
/* H */ DROP TABLE IF EXISTS stage23;
/* H */ DROP TABLE IF EXISTS stage24;
/* H */ DROP TABLE IF EXISTS stage25;
/* H */ DROP TABLE IF EXISTS stage26;
/* H */ DROP TABLE IF EXISTS stage27;
/* H */ DROP TABLE IF EXISTS stage28;
/* H */ DROP TABLE IF EXISTS stage29;
/* D */ SELECT '';
/* H */ DROP TABLE IF EXISTS lock30;
/* H */ DROP TABLE IF EXISTS owner1;
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS stage7 SYNC;
/* H */ DROP TABLE IF EXISTS stage8 SYNC;
/* H */ DROP TABLE IF EXISTS stage9 SYNC;
/* H */ DROP TABLE IF EXISTS stage10 SYNC;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* E */ CREATE TABLE IF NOT EXISTS stage31 AS stage2;
/* D */ ALTER TABLE stage31 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ SELECT engine, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer') AND position(create_table_query, 't');
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage3) GROUP BY _partition_id;
/* E */ CREATE TABLE IF NOT EXISTS stage32 AS stage2;
/* D */ ALTER TABLE stage32 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage33 AS stage2;
/* E */ CREATE TABLE IF NOT EXISTS stage34 AS stage2;
/* H */ ALTER TABLE stage32 ATTACH PARTITION ID '2' FROM t;
/* L */ CREATE TABLE stage35 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage3 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* M */ INSERT INTO stage34 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage3 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage35) AND __chsink_sequence % 65536 = 0;
/* B */ <read 6: 'stage34' system.parts>;
/* B */ <read 6: 'stage32' system.parts>;
/* N */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM stage32 WHERE _partition_id IN ('2') AND (id) IN (SELECT id FROM stage35)), 0)), toString(ifNull((0), 0)) FROM stage32 WHERE (id) IN (SELECT id FROM stage35) GROUP BY _part;
/* O */ INSERT INTO stage33 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage32 WHERE _part IN ('2_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage35), 0);
/* N */ SELECT toString(count()) FROM stage32 WHERE _part IN ('2_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage35), 0);
/* H */ ALTER TABLE stage31 ATTACH PARTITION ID '2' FROM stage32;
/* H */ ALTER TABLE stage32 DROP PART '2_1_1_0', ATTACH PARTITION ALL FROM stage33, ATTACH PARTITION ALL FROM stage34;
/* H */ ALTER TABLE stage32 ATTACH PARTITION ID '1' FROM t;
/* H */ ALTER TABLE stage31 ATTACH PARTITION ID '1' FROM stage32;
/* B */ <read 4: 'stage32' system.mutations system.parts system.tables>;
/* D */ ALTER TABLE stage32 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"records":{"t":{"live":"<uuid2>","candidate":"<uuid4>","baseline":"stage31","before":{"1":{"first_block":2,"version":2,"rows":2},"2":{"first_block":3,"version":3,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":3,"2":2}}}}}';
/* D */ EXCHANGE TABLES stage32 AND t;
/* B */ <read 7: 'stage32' system.mutations system.parts system.processes system.tables>;
/* H */ DROP TABLE IF EXISTS lock11, stage4, stage5;
/* H */ DROP TABLE IF EXISTS stage3 SYNC;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage31 SYNC;
/* H */ DROP TABLE IF EXISTS stage32 SYNC;
/* H */ DROP TABLE IF EXISTS stage33 SYNC;
/* H */ DROP TABLE IF EXISTS stage34 SYNC;
/* H */ DROP TABLE IF EXISTS stage35 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;

-- ======== reads
-- 1: SELECT version(), timezone(), queryID(), toJSONString(groupArray(arrayConcat([name, value, toString(readonly), ifNull(min, ''), ifNull(max, '')], COLUMNS('^disallowed_values$')))), ifNull((SELECT toJSONString(mapFromArrays(groupArray(name), groupArray(engine))) FROM system.databases WHERE engine IN ('Replicated', 'Shared')), '{}') FROM system.settings WHERE name IN (…)
-- 2: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name = ? UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table = ?
-- 3: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_')
-- 4: SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)), toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)), toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)'))) FROM system.parts WHERE database = 'db' AND table = ? GROUP BY table, partition_id UNION ALL SELECT table, '', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? GROUP BY table UNION ALL SELECT table, '.', toString(uuid), toString(engine = 'TableProxy' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 5: SELECT DISTINCT partition_id, toString(min_block_number), toString(rows) FROM system.parts WHERE database = 'db' AND table = ? AND rows > 0 AND min_block_number = max_block_number AND hash_of_all_files IN (SELECT hash_of_all_files FROM system.parts WHERE database = 'db' AND table = ?)
-- 6: SELECT name, partition_id, toString(rows), toString(part_type = 'Wide') FROM system.parts WHERE database = 'db' AND table = ? AND active AND rows > 0 ORDER BY partition_id, min_block_number
-- 7: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active), toString(data_version), hash_of_all_files FROM system.parts WHERE database = 'db' AND table = ? AND (active OR min_block_number = max_block_number AND max_block_number > -1) UNION ALL SELECT 'mutations', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? UNION ALL SELECT 'table', toString(uuid), create_table_query, '', '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ? UNION ALL SELECT 'insert', i.1, i.2, i.3, '', '', '', '', '' FROM (SELECT arrayJoin((SELECT groupArray((current_database, left(query, 2000), toString(toInt64(ceil(elapsed * 1e6))))) FROM system.processes WHERE (query_kind LIKE '%Insert%' OR query_kind IN ('Alter', 'Delete', 'Update', 'Drop')))) AS i)
-- 8: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_stage_baa015427bded4eb')
-- 9: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_stage_32b28f960afdc747')
-- 10: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_stage_723f18f0f57f362d')

-- ======== settings
-- A: additional_result_filter= additional_table_filters={} insert_deduplication_token=<id> limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 use_query_cache=0
-- B: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- C: allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- D: output_format_native_encode_types_in_binary_format=0
-- E: allow_experimental_codecs=1 allow_experimental_nullable_tuple_type=1 allow_suspicious_codecs=1 allow_suspicious_fixed_string_types=1 allow_suspicious_indices=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_primary_key=1 allow_suspicious_ttl_expressions=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- F: additional_result_filter= additional_table_filters={} apply_deleted_mask=1 async_insert=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable distinct_overflow_mode=throw distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 input_format_native_allow_types_conversion=0 input_format_native_decode_types_in_binary_format=0 input_format_null_as_default=0 input_format_skip_unknown_fields=0 insert_deduplicate=1 insert_deduplication_token=<id> insert_shard_id=0 join_overflow_mode=throw limit=0 low_cardinality_allow_in_native_format=1 materialized_views_ignore_errors=0 max_partitions_per_insert_block=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- G: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 async_insert=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 enable_time_time64_type=1 group_by_overflow_mode=throw insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- H: max_partition_size_to_drop=0 max_table_size_to_drop=0 output_format_native_encode_types_in_binary_format=0
-- I: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
-- J: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=0 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- K: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- L: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 data_type_default_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 flatten_nested=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- M: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- N: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- O: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- P: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable deduplicate_insert_select=enable_even_for_bad_queries distinct_overflow_mode=throw distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=1 insert_deduplication_token=chsink-<uuid1>-0 insert_null_as_default=0 insert_shard_id=0 join_overflow_mode=throw limit=0 materialized_views_ignore_errors=0 max_block_size=250000 max_bytes_before_external_sort=0 max_bytes_ratio_before_external_sort=0 max_insert_threads=1 max_partitions_per_insert_block=0 max_threads=1 offset=0 optimize_on_insert=0 optimize_read_in_order=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- Q: output_format_native_encode_types_in_binary_format=0 replace_running_query=1
