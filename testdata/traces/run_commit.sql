-- ======== Append: publish request lost
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* E */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* F */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock2 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* G request lost */ ALTER TABLE t ATTACH PARTITION ALL FROM stage1;
/* G */ RENAME TABLE stage1 TO stage3;
/* G */ SELECT '';
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ <read 3: 'stage3' system.mutations system.parts system.tables>;
/* B */ <read 5: 'stage3' 't' system.parts>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* G */ ALTER TABLE t ATTACH PARTITION ALL FROM stage3;
/* H */ DROP TABLE IF EXISTS lock2;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage3 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;

-- ======== Append: publish reply lost
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* E */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* F */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock2 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* G reply lost */ ALTER TABLE t ATTACH PARTITION ALL FROM stage1;
/* G */ RENAME TABLE stage1 TO stage3;
/* G */ SELECT '';
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ <read 3: 'stage3' system.mutations system.parts system.tables>;
/* B */ <read 5: 'stage3' 't' system.parts>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* H */ DROP TABLE IF EXISTS lock2;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage3 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;

-- ======== Append with a check
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* B */ SELECT left(formatQuery('SELECT 1 FROM (\nSELECT id FROM candidate WHERE id <= 0\n)'), 0);
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* E */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* F */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage2 AS stage1;
/* G */ ALTER TABLE stage2 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* H */ ALTER TABLE stage2 ATTACH PARTITION ID '1' FROM t, ATTACH PARTITION ID '2' FROM t;
/* H */ ALTER TABLE stage2 ATTACH PARTITION ALL FROM stage1;
/* I */ SELECT toString(count()) FROM (WITH candidate AS (SELECT p, id, version, gone, v FROM stage2) SELECT * FROM ( SELECT id FROM candidate WHERE id <= 0 ));
/* C */ CREATE TABLE IF NOT EXISTS lock3 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* G */ ALTER TABLE t ATTACH PARTITION ALL FROM stage1;
/* H */ DROP TABLE IF EXISTS lock3;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage2 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;

-- ======== Replace: publish request lost
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* G */ EXCHANGE TABLES stage2 AND stage3;
/* E */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* F */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock4 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* G request lost */ EXCHANGE TABLES stage1 AND t;
/* G */ RENAME TABLE stage1 TO stage5;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage5';
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* G */ EXCHANGE TABLES stage5 AND t;
/* H */ DROP TABLE IF EXISTS lock4, stage2, stage3;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;

-- ======== Replace: publish reply lost
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* G */ EXCHANGE TABLES stage2 AND stage3;
/* E */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* F */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock4 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* G reply lost */ EXCHANGE TABLES stage1 AND t;
/* G */ RENAME TABLE stage1 TO stage5;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage5';
/* H */ DROP TABLE IF EXISTS lock4, stage2, stage3;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage5 SYNC;
/* H */ DROP TABLE IF EXISTS stage6 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;

-- ======== Replace with a check
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* B */ SELECT left(formatQuery('SELECT 1 FROM (\nSELECT id FROM candidate WHERE id <= 0\n)'), 0);
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* G */ EXCHANGE TABLES stage2 AND stage3;
/* E */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* F */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage4 AS stage1;
/* G */ ALTER TABLE stage4 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* H */ ALTER TABLE stage4 ATTACH PARTITION ALL FROM stage1;
/* I */ SELECT toString(count()) FROM (WITH candidate AS (SELECT p, id, version, gone, v FROM stage4) SELECT * FROM ( SELECT id FROM candidate WHERE id <= 0 ));
/* C */ CREATE TABLE IF NOT EXISTS lock5 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* G */ EXCHANGE TABLES stage1 AND t;
/* H */ DROP TABLE IF EXISTS lock5, stage2, stage3;
/* H */ DROP TABLE IF EXISTS stage1 SYNC;
/* H */ DROP TABLE IF EXISTS stage4 SYNC;
/* H */ DROP TABLE IF EXISTS owner0;

-- ======== Merge: publish request lost
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT '' FROM system.processes WHERE 0 UNION ALL SELECT '' FROM system.detached_parts WHERE 0;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* G */ EXCHANGE TABLES stage3 AND stage4;
/* E */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* F */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* D */ CREATE TABLE IF NOT EXISTS stage5 AS stage1;
/* G */ ALTER TABLE stage5 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ <read 6: 't' system.tables>;
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* D */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* G */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* D */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* D */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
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
/* B */ <read 3: 'stage6' system.mutations system.parts system.tables>;
/* G */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS lock10 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"records":{"t":{"live":"<uuid1>","candidate":"<uuid2>","baseline":"stage5","before":{"1":{"first_block":1,"version":1,"rows":2},"2":{"first_block":2,"version":2,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":2,"2":3}}}}}';
/* G request lost */ EXCHANGE TABLES stage6 AND t;
/* G */ RENAME TABLE stage6 TO stage11;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage11';
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* G */ EXCHANGE TABLES stage11 AND t;
/* B */ <read 8: 'stage11' system.mutations system.parts system.processes system.tables>;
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

-- ======== Merge: publish reply lost
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT '' FROM system.processes WHERE 0 UNION ALL SELECT '' FROM system.detached_parts WHERE 0;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* G */ EXCHANGE TABLES stage3 AND stage4;
/* E */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* F */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* D */ CREATE TABLE IF NOT EXISTS stage5 AS stage1;
/* G */ ALTER TABLE stage5 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ <read 6: 't' system.tables>;
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* D */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* G */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* D */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* D */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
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
/* B */ <read 3: 'stage6' system.mutations system.parts system.tables>;
/* G */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS lock10 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"records":{"t":{"live":"<uuid1>","candidate":"<uuid2>","baseline":"stage5","before":{"1":{"first_block":1,"version":1,"rows":2},"2":{"first_block":2,"version":2,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":2,"2":3}}}}}';
/* G reply lost */ EXCHANGE TABLES stage6 AND t;
/* G */ RENAME TABLE stage6 TO stage11;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage11';
/* B */ <read 8: 'stage11' system.mutations system.parts system.processes system.tables>;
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

-- ======== Merge with a check
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT '' FROM system.processes WHERE 0 UNION ALL SELECT '' FROM system.detached_parts WHERE 0;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* B */ SELECT left(formatQuery('SELECT 1 FROM (\nSELECT id FROM candidate WHERE id <= 0\n)'), 0);
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* G */ EXCHANGE TABLES stage3 AND stage4;
/* E */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* F */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* D */ CREATE TABLE IF NOT EXISTS stage5 AS stage1;
/* G */ ALTER TABLE stage5 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ <read 6: 't' system.tables>;
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* D */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* G */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* D */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* D */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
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
/* B */ <read 3: 'stage6' system.mutations system.parts system.tables>;
/* G */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* D */ CREATE TABLE IF NOT EXISTS stage10 AS stage6;
/* G */ ALTER TABLE stage10 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* H */ ALTER TABLE stage10 ATTACH PARTITION ALL FROM stage6;
/* I */ SELECT toString(count()) FROM (WITH candidate AS (SELECT p, id, version, gone, v FROM stage10) SELECT * FROM ( SELECT id FROM candidate WHERE id <= 0 ));
/* C */ CREATE TABLE IF NOT EXISTS lock11 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* G */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"records":{"t":{"live":"<uuid1>","candidate":"<uuid2>","baseline":"stage5","before":{"1":{"first_block":1,"version":1,"rows":2},"2":{"first_block":2,"version":2,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":2,"2":3}}}}}';
/* G */ EXCHANGE TABLES stage6 AND t;
/* B */ <read 8: 'stage6' system.mutations system.parts system.processes system.tables>;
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

-- ======== reads
-- 1: SELECT version(), timezone(), queryID(), toJSONString(groupArray(arrayConcat([name, value, toString(readonly), ifNull(min, ''), ifNull(max, '')], COLUMNS('^disallowed_values$')))), ifNull((SELECT toJSONString(mapFromArrays(groupArray(name), groupArray(engine))) FROM system.databases WHERE engine IN ('Replicated', 'Shared')), '{}') FROM system.settings WHERE name IN (…)
-- 2: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name = ? UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table = ?
-- 3: SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)), toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)), toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)'))) FROM system.parts WHERE database = 'db' AND table = ? GROUP BY table, partition_id UNION ALL SELECT table, '', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? GROUP BY table UNION ALL SELECT table, '.', toString(uuid), toString(engine = 'TableProxy' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 4: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_')
-- 5: SELECT DISTINCT partition_id, toString(min_block_number), toString(rows) FROM system.parts WHERE database = 'db' AND table = ? AND rows > 0 AND min_block_number = max_block_number AND hash_of_all_files IN (SELECT hash_of_all_files FROM system.parts WHERE database = 'db' AND table = ?)
-- 6: SELECT database, name, engine, engine_full, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer', 'Distributed') AND position(create_table_query, ?)
-- 7: SELECT name, partition_id, toString(rows), toString(part_type = 'Wide') FROM system.parts WHERE database = 'db' AND table = ? AND active AND rows > 0 ORDER BY partition_id, min_block_number
-- 8: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active), toString(data_version), hash_of_all_files FROM system.parts WHERE database = 'db' AND table = ? AND (active OR min_block_number = max_block_number AND max_block_number > -1) UNION ALL SELECT 'mutations', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? UNION ALL SELECT 'table', toString(uuid), create_table_query, '', '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ? UNION ALL SELECT 'insert', i.1, i.2, i.3, '', '', '', '', '' FROM (SELECT arrayJoin((SELECT groupArray((current_database, left(query, 2000), toString(toInt64(ceil(elapsed * 1e6))))) FROM system.processes WHERE (query_kind LIKE '%Insert%' OR query_kind IN ('Alter', 'Delete', 'Update', 'Drop')))) AS i)

-- ======== settings
-- A: additional_result_filter= additional_table_filters={} insert_deduplication_token=<id> limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 use_query_cache=0
-- B: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- C: allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- D: allow_experimental_codecs=1 allow_experimental_nullable_tuple_type=1 allow_suspicious_codecs=1 allow_suspicious_fixed_string_types=1 allow_suspicious_indices=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_primary_key=1 allow_suspicious_ttl_expressions=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- E: additional_result_filter= additional_table_filters={} apply_deleted_mask=1 async_insert=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable distinct_overflow_mode=throw distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 input_format_native_allow_types_conversion=0 input_format_native_decode_types_in_binary_format=0 input_format_null_as_default=0 input_format_skip_unknown_fields=0 insert_deduplicate=1 insert_deduplication_token=<id> insert_shard_id=0 join_overflow_mode=throw limit=0 low_cardinality_allow_in_native_format=1 materialized_views_ignore_errors=0 max_partitions_per_insert_block=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- F: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
-- G: output_format_native_encode_types_in_binary_format=0
-- H: max_partition_size_to_drop=0 max_table_size_to_drop=0 output_format_native_encode_types_in_binary_format=0
-- I: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=1 cast_string_to_date_time_mode=best_effort date_time_input_format=best_effort describe_include_subcolumns=0 describe_include_virtual_columns=0 distinct_overflow_mode=throw distributed_group_by_no_merge=0 distributed_product_mode=global do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_global_with_statement=1 enable_time_time64_type=1 except_default_mode=DISTINCT final=0 force_index_by_date=0 force_optimize_projection=0 force_optimize_skip_unused_shards=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 intersect_default_mode=DISTINCT join_overflow_mode=throw join_use_nulls=1 limit=0 offset=0 optimize_skip_unused_shards=0 output_format_native_encode_types_in_binary_format=0 parallel_distributed_insert_select=0 prefer_global_in_and_join=1 print_pretty_type_names=0 query_plan_lift_up_array_join=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw union_default_mode=DISTINCT use_query_cache=0 use_structure_from_insertion_table_in_table_functions=0
-- J: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=0 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- K: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- L: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 data_type_default_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 flatten_nested=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- M: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- N: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- O: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
