-- ======== Append to a new table: one partition, then two, then no rows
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
/* B */ <read 5: system.clusters>;
/* B */ <read 2: 'journal' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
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
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 1, 68719476737, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid1>","action":"move","candidate":"<uuid1>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid2>"}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_0, ADD COLUMN version_1 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ ALTER TABLE stage1 MOVE PARTITION ID '1' TO TABLE t;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock2;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner3 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage4 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
-- Commit
/* F */ INSERT INTO stage4 (p, id, version, gone, v) FORMAT Native;
/* B */ <read 4: 'stage4' system.mutations system.parts system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock5 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner3 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 0, 68719476738, '2' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":4,"shards":[{"stage":"<uuid3>","action":"attach","candidate":"<uuid3>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid2>"}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_2, ADD COLUMN version_3 UInt8 ALIAS 0 COMMENT '{"serial":68719476738,"slot":0,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* D */ ALTER TABLE t ATTACH PARTITION ALL FROM stage4;
/* D */ ALTER TABLE journal DROP COLUMN version_3, ADD COLUMN version_4 UInt8 ALIAS 0 COMMENT '{"serial":68719476738,"slot":0,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock5;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner3;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner6 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage7 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
-- Commit
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 1, 68719476739, '3' AS position, '' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_4, ADD COLUMN version_5 UInt8 ALIAS 0 COMMENT '{"serial":68719476739,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS stage7 SYNC;
/* H */ DROP TABLE IF EXISTS owner6;
-- concurrently with Commit: the next run
-- Close

-- ======== Merge: one partition, then two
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
/* B */ <read 6: 't' system.tables>;
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* E */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* D */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* E */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM t;
/* L */ CREATE TABLE stage9 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* M */ INSERT INTO stage8 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage9) AND __chsink_sequence % 65536 = 0;
/* B */ <read 7: 'stage8' system.parts>;
/* B */ <read 7: 'stage6' system.parts>;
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
/* D */ EXCHANGE TABLES stage6 AND t;
/* B */ <read 8: 'stage6' system.mutations system.parts system.processes system.tables>;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock10, stage3, stage4;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS stage7 SYNC;
/* H */ DROP TABLE IF EXISTS stage8 SYNC;
/* H */ DROP TABLE IF EXISTS stage9 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner11 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage12 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
/* C */ CREATE TABLE IF NOT EXISTS stage13 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
-- Commit
/* F */ INSERT INTO stage13 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* I */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage13'), '') FROM stage13;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* E */ CREATE TABLE IF NOT EXISTS stage14 AS stage12;
/* D */ ALTER TABLE stage14 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ <read 6: 't' system.tables>;
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage13) GROUP BY _partition_id;
/* E */ CREATE TABLE IF NOT EXISTS stage15 AS stage12;
/* D */ ALTER TABLE stage15 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage16 AS stage12;
/* E */ CREATE TABLE IF NOT EXISTS stage17 AS stage12;
/* H */ ALTER TABLE stage15 ATTACH PARTITION ID '2' FROM t;
/* L */ CREATE TABLE stage18 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage13 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* M */ INSERT INTO stage17 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage13 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage18) AND __chsink_sequence % 65536 = 0;
/* B */ <read 7: 'stage17' system.parts>;
/* B */ <read 7: 'stage15' system.parts>;
/* N */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM t WHERE _partition_id IN ('2') AND (id) IN (SELECT id FROM stage18)), 0)), toString(ifNull((0), 0)) FROM stage15 WHERE (id) IN (SELECT id FROM stage18) GROUP BY _part;
/* O */ INSERT INTO stage16 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage15 WHERE _part IN ('2_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage18), 0);
/* N */ SELECT toString(count()) FROM stage15 WHERE _part IN ('2_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage18), 0);
/* H */ ALTER TABLE stage14 ATTACH PARTITION ID '2' FROM stage15;
/* H */ ALTER TABLE stage15 DROP PART '2_1_1_0', ATTACH PARTITION ALL FROM stage16, ATTACH PARTITION ALL FROM stage17;
/* H */ ALTER TABLE stage15 ATTACH PARTITION ID '1' FROM t;
/* H */ ALTER TABLE stage14 ATTACH PARTITION ID '1' FROM stage15;
/* B */ <read 4: 'stage15' system.mutations system.parts system.tables>;
/* D */ ALTER TABLE stage15 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS lock19 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner11 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ ALTER TABLE owner11 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1},"records":{"t":{"live":"<uuid2>","candidate":"<uuid4>","baseline":"stage14","before":{"1":{"first_block":2,"version":2,"rows":2},"2":{"first_block":3,"version":3,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":4,"2":2,"3":3}}}}}';
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 0, 68719476738, '2' AS position, '[{"name":"t","mode":"merge","arguments":{"Keep":null,"Version":"","Deleted":"","Unchanged":""},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":4,"shards":[{"stage":"<uuid5>","action":"exchange","candidate":"<uuid4>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid2>"}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_2, ADD COLUMN version_3 UInt8 ALIAS 0 COMMENT '{"serial":68719476738,"slot":0,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ EXCHANGE TABLES stage15 AND t;
/* B */ <read 8: 'stage15' system.mutations system.parts system.processes system.tables>;
/* D */ ALTER TABLE journal DROP COLUMN version_3, ADD COLUMN version_4 UInt8 ALIAS 0 COMMENT '{"serial":68719476738,"slot":0,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock19;
/* H */ DROP TABLE IF EXISTS stage13 SYNC;
/* H */ DROP TABLE IF EXISTS stage12 SYNC;
/* H */ DROP TABLE IF EXISTS stage14 SYNC;
/* H */ DROP TABLE IF EXISTS stage15 SYNC;
/* H */ DROP TABLE IF EXISTS stage16 SYNC;
/* H */ DROP TABLE IF EXISTS stage17 SYNC;
/* H */ DROP TABLE IF EXISTS stage18 SYNC;
/* H */ DROP TABLE IF EXISTS owner11;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner20 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage21 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
/* C */ CREATE TABLE IF NOT EXISTS stage22 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
-- Close
/* H */ DROP TABLE IF EXISTS stage22 SYNC;
/* H */ DROP TABLE IF EXISTS stage21 SYNC;
/* H */ DROP TABLE IF EXISTS owner20;

-- ======== two tables: Merge and Append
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
/* B */ <read 2: 'u' system.columns system.databases system.tables>;
/* B */ <read 4: 'u' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* E */ CREATE TABLE IF NOT EXISTS stage5 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
-- Commit
/* F */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* F */ INSERT INTO stage5 (p, id, version, gone, v) FORMAT Native;
/* B */ <read 4: 'stage5' system.mutations system.parts system.tables>;
/* I */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* E */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* D */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ <read 6: 't' system.tables>;
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* E */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* D */ ALTER TABLE stage7 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
/* E */ CREATE TABLE IF NOT EXISTS stage9 AS stage1;
/* H */ ALTER TABLE stage7 ATTACH PARTITION ID '1' FROM t;
/* L */ CREATE TABLE stage10 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* M */ INSERT INTO stage9 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage10) AND __chsink_sequence % 65536 = 0;
/* B */ <read 7: 'stage9' system.parts>;
/* B */ <read 7: 'stage7' system.parts>;
/* N */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM t WHERE _partition_id IN ('1') AND (id) IN (SELECT id FROM stage10)), 0)), toString(ifNull((0), 0)) FROM stage7 WHERE (id) IN (SELECT id FROM stage10) GROUP BY _part;
/* O */ INSERT INTO stage8 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage7 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage10), 0);
/* N */ SELECT toString(count()) FROM stage7 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage10), 0);
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM stage7;
/* H */ ALTER TABLE stage7 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage8, ATTACH PARTITION ALL FROM stage9;
/* H */ ALTER TABLE stage7 ATTACH PARTITION ID '2' FROM t;
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '2' FROM stage7;
/* B */ <read 4: 'stage7' system.mutations system.parts system.tables>;
/* D */ ALTER TABLE stage7 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS lock11 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t","u"]}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 9: 't' 'u' system.columns system.databases system.tables>;
/* B */ <read 10: 't' 'u' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1},"records":{"t":{"live":"<uuid1>","candidate":"<uuid2>","baseline":"stage6","before":{"1":{"first_block":1,"version":1,"rows":2},"2":{"first_block":2,"version":2,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":2,"2":3}}}}}';
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 1, 68719476737, '1' AS position, '[{"name":"t","mode":"merge","arguments":{"Keep":null,"Version":"","Deleted":"","Unchanged":""},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid3>","action":"exchange","candidate":"<uuid2>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid1>"}]},{"name":"u","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid4>","action":"move","candidate":"<uuid4>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid5>","before":{"1":{"first_block":1,"version":1,"rows":2}}}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_0, ADD COLUMN version_1 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ EXCHANGE TABLES stage7 AND t;
/* H */ ALTER TABLE stage5 MOVE PARTITION ID '1' TO TABLE u;
/* B */ <read 8: 'stage7' system.mutations system.parts system.processes system.tables>;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock11, stage3, stage4;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS stage7 SYNC;
/* H */ DROP TABLE IF EXISTS stage8 SYNC;
/* H */ DROP TABLE IF EXISTS stage9 SYNC;
/* H */ DROP TABLE IF EXISTS stage10 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner12 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage13 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
/* C */ CREATE TABLE IF NOT EXISTS stage14 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* E */ CREATE TABLE IF NOT EXISTS stage15 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
-- Close
/* H */ DROP TABLE IF EXISTS stage14 SYNC;
/* H */ DROP TABLE IF EXISTS stage13 SYNC;
/* H */ DROP TABLE IF EXISTS stage15 SYNC;
/* H */ DROP TABLE IF EXISTS owner12;

-- ======== Truncate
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
-- Truncate
/* C */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* D */ EXCHANGE TABLES stage2 AND stage3;
/* E */ CREATE TABLE IF NOT EXISTS stage4 AS stage1;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
-- Commit
/* F */ INSERT INTO stage4 (p, id, version, gone, v) FORMAT Native;
/* B */ <read 4: 'stage4' system.mutations system.parts system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock5 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 1, 68719476737, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid1>","truncates":true,"action":"exchange","candidate":"<uuid1>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid2>"}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_0, ADD COLUMN version_1 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* D */ EXCHANGE TABLES stage4 AND t;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock5, stage2, stage3;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* C */ CREATE TABLE IF NOT EXISTS owner6 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage7 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
-- Close
/* H */ DROP TABLE IF EXISTS stage7 SYNC;
/* H */ DROP TABLE IF EXISTS owner6;

-- ======== Append with a check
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
/* B */ SELECT left(formatQuery('SELECT 1 FROM (\nSELECT id FROM candidate WHERE id <= 0\n)'), 0);
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
-- Commit
/* F */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* B */ <read 4: 'stage1' system.mutations system.parts system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage2 AS stage1;
/* D */ ALTER TABLE stage2 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* H */ ALTER TABLE stage2 ATTACH PARTITION ID '1' FROM t, ATTACH PARTITION ID '2' FROM t;
/* H */ ALTER TABLE stage2 ATTACH PARTITION ALL FROM stage1;
/* P */ SELECT toString(count()) FROM (WITH candidate AS (SELECT p, id, version, gone, v FROM stage2) SELECT * FROM ( SELECT id FROM candidate WHERE id <= 0 ));
/* C */ CREATE TABLE IF NOT EXISTS lock3 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 3: system.tables>;
/* D */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* G */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 1, 68719476737, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid1>","action":"move","candidate":"<uuid1>","query_id":"<id>-publish","checked_at":<now>,"live":"<uuid2>","before":{"1":{"first_block":1,"version":1,"rows":2}}}]}]' AS record;
/* D */ ALTER TABLE journal DROP COLUMN version_0, ADD COLUMN version_1 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ ALTER TABLE stage1 MOVE PARTITION ID '1' TO TABLE t;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock3;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner4 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage5 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
-- Close
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS owner4;

-- ======== Merge with a check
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
/* B */ SELECT left(formatQuery('SELECT 1 FROM (\nSELECT id FROM candidate WHERE id <= 0\n)'), 0);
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
/* B */ <read 6: 't' system.tables>;
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* E */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* D */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* E */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM t;
/* L */ CREATE TABLE stage9 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* M */ INSERT INTO stage8 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage9) AND __chsink_sequence % 65536 = 0;
/* B */ <read 7: 'stage8' system.parts>;
/* B */ <read 7: 'stage6' system.parts>;
/* N */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM t WHERE _partition_id IN ('1') AND (id) IN (SELECT id FROM stage9)), 0)), toString(ifNull((0), 0)) FROM stage6 WHERE (id) IN (SELECT id FROM stage9) GROUP BY _part;
/* O */ INSERT INTO stage7 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage6 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage9), 0);
/* N */ SELECT toString(count()) FROM stage6 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage9), 0);
/* H */ ALTER TABLE stage5 ATTACH PARTITION ID '1' FROM stage6;
/* H */ ALTER TABLE stage6 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage7, ATTACH PARTITION ALL FROM stage8;
/* H */ ALTER TABLE stage6 ATTACH PARTITION ID '2' FROM t;
/* H */ ALTER TABLE stage5 ATTACH PARTITION ID '2' FROM stage6;
/* B */ <read 4: 'stage6' system.mutations system.parts system.tables>;
/* D */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 4: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* E */ CREATE TABLE IF NOT EXISTS stage10 AS stage6;
/* D */ ALTER TABLE stage10 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* H */ ALTER TABLE stage10 ATTACH PARTITION ALL FROM stage6;
/* P */ SELECT toString(count()) FROM (WITH candidate AS (SELECT p, id, version, gone, v FROM stage10) SELECT * FROM ( SELECT id FROM candidate WHERE id <= 0 ));
/* C */ CREATE TABLE IF NOT EXISTS lock11 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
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
/* D */ EXCHANGE TABLES stage6 AND t;
/* B */ <read 8: 'stage6' system.mutations system.parts system.processes system.tables>;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock11, stage3, stage4;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS stage7 SYNC;
/* H */ DROP TABLE IF EXISTS stage8 SYNC;
/* H */ DROP TABLE IF EXISTS stage9 SYNC;
/* H */ DROP TABLE IF EXISTS stage10 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner12 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage13 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
/* C */ CREATE TABLE IF NOT EXISTS stage14 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
-- Close
/* H */ DROP TABLE IF EXISTS stage14 SYNC;
/* H */ DROP TABLE IF EXISTS stage13 SYNC;
/* H */ DROP TABLE IF EXISTS owner12;

-- ======== Append with a materialized view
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
/* Q */ INSERT INTO t (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence >= 0 AND __chsink_sequence < 10674831360 ORDER BY __chsink_sequence;
/* D */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* H */ DROP TABLE IF EXISTS lock3;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;
-- concurrently with Commit: the next run
/* C */ CREATE TABLE IF NOT EXISTS owner4 (alive UInt8) ENGINE = Memory COMMENT '{"format":2,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1}}';
/* B */ <read 3: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage5 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, index_granularity = 8192;
/* C */ CREATE TABLE IF NOT EXISTS stage6 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY __chsink_sequence SETTINGS non_replicated_deduplication_window = 10000;
-- Close
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS owner4;

-- ======== reads
-- 1: SELECT version(), timezone(), queryID(), toJSONString(groupArray(arrayConcat([name, value, toString(readonly), ifNull(min, ''), ifNull(max, '')], COLUMNS('^disallowed_values$')))), ifNull((SELECT toJSONString(mapFromArrays(groupArray(name), groupArray(engine))) FROM system.databases WHERE engine IN ('Replicated', 'Shared')), '{}') FROM system.settings WHERE name IN (…)
-- 2: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name = ? UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table = ?
-- 3: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_')
-- 4: SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)), toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)), toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)'))) FROM system.parts WHERE database = 'db' AND table = ? GROUP BY table, partition_id UNION ALL SELECT table, '', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? GROUP BY table UNION ALL SELECT table, '.', toString(uuid), toString(engine = 'TableProxy' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 5: SELECT cluster, toString(shard_num), toString(shard_weight), host_name, toString(port), toString(internal_replication), if(is_local, toString(serverUUID()), '') FROM system.clusters ORDER BY cluster, shard_num, replica_num
-- 6: SELECT database, name, engine, engine_full, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer', 'Distributed') AND position(create_table_query, ?)
-- 7: SELECT name, partition_id, toString(rows), toString(part_type = 'Wide') FROM system.parts WHERE database = 'db' AND table = ? AND active AND rows > 0 ORDER BY partition_id, min_block_number
-- 8: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active), toString(data_version), hash_of_all_files FROM system.parts WHERE database = 'db' AND table = ? AND (active OR min_block_number = max_block_number AND max_block_number > -1) UNION ALL SELECT 'mutations', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? UNION ALL SELECT 'table', toString(uuid), create_table_query, '', '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ? UNION ALL SELECT 'insert', i.1, i.2, i.3, '', '', '', '', '' FROM (SELECT arrayJoin((SELECT groupArray((current_database, left(query, 2000), toString(toInt64(ceil(elapsed * 1e6))))) FROM system.processes WHERE (query_kind LIKE '%Insert%' OR query_kind IN ('Alter', 'Delete', 'Update', 'Drop')))) AS i)
-- 9: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name IN (?, ?) UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table IN (?, ?)
-- 10: SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)), toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)), toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)'))) FROM system.parts WHERE database = 'db' AND table IN (?, ?) GROUP BY table, partition_id UNION ALL SELECT table, '', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '' FROM system.mutations WHERE database = 'db' AND table IN (?, ?) GROUP BY table UNION ALL SELECT table, '.', toString(uuid), toString(engine = 'TableProxy' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table IN (?, ?)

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
-- P: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=1 cast_string_to_date_time_mode=best_effort date_time_input_format=best_effort describe_include_subcolumns=0 describe_include_virtual_columns=0 distinct_overflow_mode=throw distributed_group_by_no_merge=0 distributed_product_mode=global do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_global_with_statement=1 enable_time_time64_type=1 except_default_mode=DISTINCT final=0 force_index_by_date=0 force_optimize_projection=0 force_optimize_skip_unused_shards=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 intersect_default_mode=DISTINCT join_overflow_mode=throw join_use_nulls=1 limit=0 offset=0 optimize_skip_unused_shards=0 output_format_native_encode_types_in_binary_format=0 parallel_distributed_insert_select=0 prefer_global_in_and_join=1 print_pretty_type_names=0 query_plan_lift_up_array_join=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw union_default_mode=DISTINCT use_query_cache=0 use_structure_from_insertion_table_in_table_functions=0
-- Q: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable deduplicate_insert_select=enable_even_for_bad_queries distinct_overflow_mode=throw distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=1 insert_deduplication_token=chsink-<uuid1>-0 insert_null_as_default=0 insert_shard_id=0 join_overflow_mode=throw limit=0 materialized_views_ignore_errors=0 max_block_size=250000 max_bytes_before_external_sort=0 max_bytes_ratio_before_external_sort=0 max_insert_threads=1 max_partitions_per_insert_block=0 max_threads=1 offset=0 optimize_on_insert=0 optimize_read_in_order=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
