-- ======== a new table
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* B */ <read 4: system.clusters>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* D */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage3 AS stage1;
/* G */ INSERT INTO stage3 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage3'), '') FROM stage3;
/* C */ CREATE TABLE IF NOT EXISTS lock4 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* H */ RENAME TABLE stage3 TO t;
/* I */ DROP TABLE IF EXISTS lock4;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage3 SYNC;
/* I */ DROP TABLE IF EXISTS stage5 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== an existing table, one partition
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* H */ EXCHANGE TABLES stage3 AND stage4;
/* D */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* F */ CREATE TABLE IF NOT EXISTS stage5 AS stage1;
/* H */ ALTER TABLE stage5 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* F */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* F */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* I */ ALTER TABLE stage5 ATTACH PARTITION ID '1' FROM t;
/* G */ INSERT INTO stage7 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2;
/* B */ <read 6: 'stage7' system.parts>;
/* B */ <read 6: 'stage5' system.parts>;
/* L */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((0), 0)), toString(ifNull((0), 0)) FROM stage5 WHERE (id) IN (SELECT id FROM stage2) GROUP BY _part;
/* M */ INSERT INTO stage6 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage5 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* L */ SELECT toString(count()) FROM stage5 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* I */ ALTER TABLE stage5 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage6, ATTACH PARTITION ALL FROM stage7;
/* C */ CREATE TABLE IF NOT EXISTS lock8 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* N */ ALTER TABLE t REPLACE PARTITION ID '1' FROM stage5;
/* B */ <read 7: 't' system.parts system.tables>;
/* I */ DROP TABLE IF EXISTS lock8, stage3, stage4;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage5 SYNC;
/* I */ DROP TABLE IF EXISTS stage6 SYNC;
/* I */ DROP TABLE IF EXISTS stage7 SYNC;
/* I */ DROP TABLE IF EXISTS stage9 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== an existing table, two partitions
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* H */ EXCHANGE TABLES stage3 AND stage4;
/* D */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* J */ SELECT toString(count()) FROM t;
/* K */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* F */ CREATE TABLE IF NOT EXISTS stage5 AS stage1;
/* H */ ALTER TABLE stage5 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* F */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* F */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* I */ ALTER TABLE stage5 ATTACH PARTITION ID '1' FROM t;
/* G */ INSERT INTO stage7 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2;
/* B */ <read 6: 'stage7' system.parts>;
/* B */ <read 6: 'stage5' system.parts>;
/* L */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((0), 0)), toString(ifNull((0), 0)) FROM stage5 WHERE (id) IN (SELECT id FROM stage2) GROUP BY _part;
/* M */ INSERT INTO stage6 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage5 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* L */ SELECT toString(count()) FROM stage5 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* I */ ALTER TABLE stage5 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage6, ATTACH PARTITION ALL FROM stage7;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage5';
/* H */ ALTER TABLE stage5 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS lock8 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT name FROM system.detached_parts WHERE database = 'db' AND table = 't' AND reason = '' LIMIT 1;
/* H */ EXCHANGE TABLES stage5 AND t;
/* B */ <read 8: 'stage5' system.parts system.processes system.tables>;
/* I */ DROP TABLE IF EXISTS lock8, stage3, stage4;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage5 SYNC;
/* I */ DROP TABLE IF EXISTS stage6 SYNC;
/* I */ DROP TABLE IF EXISTS stage7 SYNC;
/* I */ DROP TABLE IF EXISTS stage9 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== a new column
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* O */ ALTER TABLE stage1 ADD COLUMN IF NOT EXISTS extra Nullable(Int64);
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* H */ EXCHANGE TABLES stage3 AND stage4;
/* D */ INSERT INTO stage2 (p, id, version, gone, v, extra, __chsink_sequence) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage5 AS t;
/* I */ ALTER TABLE stage5 ATTACH PARTITION ID '1' FROM t, ATTACH PARTITION ID '2' FROM t;
/* O */ ALTER TABLE stage5 ADD COLUMN IF NOT EXISTS extra Nullable(Int64);
/* J */ SELECT toString(count()) FROM t;
/* K */ SELECT CAST(_partition_id, 'String') FROM stage5 WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* F */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* H */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* F */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* F */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
/* I */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM stage5;
/* G */ INSERT INTO stage8 (p, id, version, gone, v, extra) SELECT p, id, version, gone, v, extra FROM stage2;
/* B */ <read 6: 'stage8' system.parts>;
/* B */ <read 6: 'stage6' system.parts>;
/* L */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((0), 0)), toString(ifNull((0), 0)) FROM stage6 WHERE (id) IN (SELECT id FROM stage2) GROUP BY _part;
/* M */ INSERT INTO stage7 (p, id, version, gone, v, extra) SELECT p, id, version, gone, v, extra FROM stage6 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* L */ SELECT toString(count()) FROM stage6 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* I */ ALTER TABLE stage6 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage7, ATTACH PARTITION ALL FROM stage8;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage6';
/* H */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* I */ ALTER TABLE stage6 ATTACH PARTITION ID '2' FROM stage5;
/* C */ CREATE TABLE IF NOT EXISTS lock9 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT name FROM system.detached_parts WHERE database = 'db' AND table = 't' AND reason = '' LIMIT 1;
/* H */ EXCHANGE TABLES stage6 AND t;
/* B */ <read 9: 'stage6' system.parts system.processes system.tables>;
/* I */ DROP TABLE IF EXISTS lock9, stage3, stage4;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage5 SYNC;
/* I */ DROP TABLE IF EXISTS stage6 SYNC;
/* I */ DROP TABLE IF EXISTS stage7 SYNC;
/* I */ DROP TABLE IF EXISTS stage8 SYNC;
/* I */ DROP TABLE IF EXISTS stage10 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== an abort
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* H */ EXCHANGE TABLES stage3 AND stage4;
/* D */ INSERT INTO stage2 (p, id, version, gone, v, extra, __chsink_sequence) FORMAT Native;
/* I */ DROP TABLE IF EXISTS stage3, stage4;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== two shards, a new table
-- on shard 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 4: system.clusters>;
/* B */ <read 4: system.clusters>;
/* E */ SELECT toString(_shard_num), port FROM clusterAllReplicas('chtest', view(SELECT toString(getServerPort('http_port')) AS port));
/* B */ DESCRIBE TABLE (SELECT id FROM (SELECT defaultValueOfTypeName('Int64') AS p, defaultValueOfTypeName('Int64') AS id, defaultValueOfTypeName('Int64') AS version, defaultValueOfTypeName('Bool') AS gone, defaultValueOfTypeName('Nullable(String)') AS v));
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = Distributed(\'chtest\', \'db\', \'t_local\', id)');
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage3' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = Distributed('chtest', 'db', 'stage2', id) COMMENT 'chsink 1: shard weights 1 1';
/* D */ INSERT INTO stage3 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage4 AS stage1;
/* G */ INSERT INTO stage4 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage4'), '') FROM stage4;
/* C */ CREATE TABLE IF NOT EXISTS lock5 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t_local"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* H */ RENAME TABLE stage4 TO t_local;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = Distributed('chtest', 'db', 't_local', id) COMMENT 'chsink 1: shard weights 1 1';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* I */ DROP TABLE IF EXISTS lock5;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage3 SYNC;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage4 SYNC;
/* I */ DROP TABLE IF EXISTS stage6 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;
-- on shard 2
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage7 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage8 AS stage7;
/* G */ INSERT INTO stage8 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage8'), '') FROM stage8;
/* C */ CREATE TABLE IF NOT EXISTS lock9 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t_local"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* H */ RENAME TABLE stage8 TO t_local;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = Distributed('chtest', 'db', 't_local', id) COMMENT 'chsink 1: shard weights 1 1';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* I */ DROP TABLE IF EXISTS lock9;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage7 SYNC;
/* I */ DROP TABLE IF EXISTS stage8 SYNC;
/* I */ DROP TABLE IF EXISTS stage10 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== two shards, a new column
-- on shard 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 4: system.clusters>;
/* B */ <read 4: system.clusters>;
/* E */ SELECT toString(_shard_num), port FROM clusterAllReplicas('chtest', view(SELECT toString(getServerPort('http_port')) AS port));
/* B */ DESCRIBE TABLE (SELECT id FROM (SELECT defaultValueOfTypeName('Int64') AS p, defaultValueOfTypeName('Int64') AS id, defaultValueOfTypeName('Int64') AS version, defaultValueOfTypeName('Bool') AS gone, defaultValueOfTypeName('Nullable(String)') AS v, defaultValueOfTypeName('Nullable(Int64)') AS extra));
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = Distributed(\'chtest\', \'db\', \'t_local\', id)');
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage1 AS t_local;
/* O */ ALTER TABLE stage1 ADD COLUMN IF NOT EXISTS extra Nullable(Int64);
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* H */ EXCHANGE TABLES stage3 AND stage4;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage5' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage5 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64), __chsink_sequence UInt64) ENGINE = Distributed('chtest', 'db', 'stage2', id) COMMENT 'chsink 1: shard weights 1 1';
/* D */ INSERT INTO stage5 (p, id, version, gone, v, extra, __chsink_sequence) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage6 AS t_local;
/* I */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM t_local;
/* O */ ALTER TABLE stage6 ADD COLUMN IF NOT EXISTS extra Nullable(Int64);
/* J */ SELECT toString(count()) FROM t_local;
/* K */ SELECT CAST(_partition_id, 'String') FROM stage6 WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* F */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* H */ ALTER TABLE stage7 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* F */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
/* F */ CREATE TABLE IF NOT EXISTS stage9 AS stage1;
/* I */ ALTER TABLE stage7 ATTACH PARTITION ID '1' FROM stage6;
/* G */ INSERT INTO stage9 (p, id, version, gone, v, extra) SELECT p, id, version, gone, v, extra FROM stage2;
/* B */ <read 6: 'stage9' system.parts>;
/* B */ <read 6: 'stage7' system.parts>;
/* L */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((0), 0)), toString(ifNull((0), 0)) FROM stage7 WHERE (id) IN (SELECT id FROM stage2) GROUP BY _part;
/* M */ INSERT INTO stage8 (p, id, version, gone, v, extra) SELECT p, id, version, gone, v, extra FROM stage7 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* L */ SELECT toString(count()) FROM stage7 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* I */ ALTER TABLE stage7 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage8, ATTACH PARTITION ALL FROM stage9;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage7';
/* H */ ALTER TABLE stage7 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS lock10 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t_local"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* B */ SELECT name FROM system.detached_parts WHERE database = 'db' AND table = 't_local' AND reason = '' LIMIT 1;
/* H */ EXCHANGE TABLES stage7 AND t_local;
/* B */ <read 10: 'stage7' system.parts system.processes system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE OR REPLACE TABLE t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = Distributed('chtest', 'db', 't_local', id) COMMENT 'chsink 1: shard weights 1 1';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* I */ DROP TABLE IF EXISTS lock10, stage3, stage4;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage5 SYNC;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage6 SYNC;
/* I */ DROP TABLE IF EXISTS stage7 SYNC;
/* I */ DROP TABLE IF EXISTS stage8 SYNC;
/* I */ DROP TABLE IF EXISTS stage9 SYNC;
/* I */ DROP TABLE IF EXISTS stage11 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;
-- on shard 2
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage12 AS t_local;
/* O */ ALTER TABLE stage12 ADD COLUMN IF NOT EXISTS extra Nullable(Int64);
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage13 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage14 (probe UInt8) ENGINE = Memory COMMENT '';
/* H */ EXCHANGE TABLES stage13 AND stage14;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* F */ CREATE TABLE IF NOT EXISTS stage15 AS t_local;
/* I */ ALTER TABLE stage15 ATTACH PARTITION ID '1' FROM t_local;
/* O */ ALTER TABLE stage15 ADD COLUMN IF NOT EXISTS extra Nullable(Int64);
/* J */ SELECT toString(count()) FROM t_local;
/* K */ SELECT CAST(_partition_id, 'String') FROM stage15 WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* F */ CREATE TABLE IF NOT EXISTS stage16 AS stage12;
/* H */ ALTER TABLE stage16 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* F */ CREATE TABLE IF NOT EXISTS stage17 AS stage12;
/* F */ CREATE TABLE IF NOT EXISTS stage18 AS stage12;
/* I */ ALTER TABLE stage16 ATTACH PARTITION ID '1' FROM stage15;
/* G */ INSERT INTO stage18 (p, id, version, gone, v, extra) SELECT p, id, version, gone, v, extra FROM stage2;
/* B */ <read 6: 'stage18' system.parts>;
/* B */ <read 6: 'stage16' system.parts>;
/* L */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((0), 0)), toString(ifNull((0), 0)) FROM stage16 WHERE (id) IN (SELECT id FROM stage2) GROUP BY _part;
/* M */ INSERT INTO stage17 (p, id, version, gone, v, extra) SELECT p, id, version, gone, v, extra FROM stage16 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* L */ SELECT toString(count()) FROM stage16 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage2), 0);
/* I */ ALTER TABLE stage16 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage17, ATTACH PARTITION ALL FROM stage18;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage16';
/* H */ ALTER TABLE stage16 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* C */ CREATE TABLE IF NOT EXISTS lock19 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t_local"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ SELECT name FROM system.detached_parts WHERE database = 'db' AND table = 't_local' AND reason = '' LIMIT 1;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ <read 3: 't_local' system.mutations system.parts system.tables>;
/* B */ SELECT name FROM system.detached_parts WHERE database = 'db' AND table = 't_local' AND reason = '' LIMIT 1;
/* H */ EXCHANGE TABLES stage16 AND t_local;
/* B */ <read 10: 'stage16' system.parts system.processes system.tables>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE OR REPLACE TABLE t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = Distributed('chtest', 'db', 't_local', id) COMMENT 'chsink 1: shard weights 1 1';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* I */ DROP TABLE IF EXISTS lock19, stage13, stage14;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage12 SYNC;
/* I */ DROP TABLE IF EXISTS stage15 SYNC;
/* I */ DROP TABLE IF EXISTS stage16 SYNC;
/* I */ DROP TABLE IF EXISTS stage17 SYNC;
/* I */ DROP TABLE IF EXISTS stage18 SYNC;
/* I */ DROP TABLE IF EXISTS stage20 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== reads
-- 1: SELECT version(), timezone(), queryID(), toJSONString(groupArray(arrayConcat([name, value, toString(readonly), ifNull(min, ''), ifNull(max, '')], COLUMNS('^disallowed_values$')))), ifNull((SELECT toJSONString(mapFromArrays(groupArray(name), groupArray(engine))) FROM system.databases WHERE engine IN ('Replicated', 'Shared')), '{}') FROM system.settings WHERE name IN (…)
-- 2: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name = ? UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table = ?
-- 3: SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)), toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)), toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)'))) FROM system.parts WHERE database = 'db' AND table = ? GROUP BY table, partition_id UNION ALL SELECT table, '', command, latest_fail_reason, '', '', '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? AND NOT is_done UNION ALL SELECT table, '.', toString(uuid), toString(engine = 'TableProxy' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 4: SELECT cluster, toString(shard_num), toString(shard_weight), host_name, toString(port), toString(internal_replication), if(is_local, toString(serverUUID()), '') FROM system.clusters ORDER BY cluster, shard_num, replica_num
-- 5: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_')
-- 6: SELECT name, partition_id, toString(rows), toString(part_type = 'Wide') FROM system.parts WHERE database = 'db' AND table = ? AND active AND rows > 0 ORDER BY partition_id, min_block_number
-- 7: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active) FROM system.parts WHERE database = 'db' AND table = ? AND partition_id = '1' AND (active OR min_block_number = max_block_number AND max_block_number > transform(partition_id, ['1'], CAST([1], 'Array(Int64)'), toInt64(-1))) UNION ALL SELECT 'table', toString(uuid), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 8: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active) FROM system.parts WHERE database = 'db' AND table = ? AND (active OR min_block_number = max_block_number AND max_block_number > transform(partition_id, ['1'], CAST([3], 'Array(Int64)'), toInt64(-1))) UNION ALL SELECT 'table', toString(uuid), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ? UNION ALL SELECT 'insert', i.1, i.2, i.3, '', '', '' FROM (SELECT arrayJoin((SELECT groupArray((current_database, left(query, 2000), toString(toInt64(ceil(elapsed * 1e6))))) FROM system.processes WHERE query_kind LIKE '%Insert%')) AS i)
-- 9: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active) FROM system.parts WHERE database = 'db' AND table = ? AND (active OR min_block_number = max_block_number AND max_block_number > transform(partition_id, ['1', '2'], CAST([2, 3], 'Array(Int64)'), toInt64(-1))) UNION ALL SELECT 'table', toString(uuid), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ? UNION ALL SELECT 'insert', i.1, i.2, i.3, '', '', '' FROM (SELECT arrayJoin((SELECT groupArray((current_database, left(query, 2000), toString(toInt64(ceil(elapsed * 1e6))))) FROM system.processes WHERE query_kind LIKE '%Insert%')) AS i)
-- 10: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active) FROM system.parts WHERE database = 'db' AND table = ? AND (active OR min_block_number = max_block_number AND max_block_number > transform(partition_id, ['1'], CAST([1], 'Array(Int64)'), toInt64(-1))) UNION ALL SELECT 'table', toString(uuid), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ? UNION ALL SELECT 'insert', i.1, i.2, i.3, '', '', '' FROM (SELECT arrayJoin((SELECT groupArray((current_database, left(query, 2000), toString(toInt64(ceil(elapsed * 1e6))))) FROM system.processes WHERE query_kind LIKE '%Insert%')) AS i)

-- ======== settings
-- A: additional_result_filter= additional_table_filters={} insert_deduplication_token=<id> limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 use_query_cache=0
-- B: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- C: allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- D: additional_result_filter= additional_table_filters={} apply_deleted_mask=1 async_insert=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable distinct_overflow_mode=throw distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 input_format_native_allow_types_conversion=0 input_format_native_decode_types_in_binary_format=0 input_format_null_as_default=0 input_format_skip_unknown_fields=0 insert_deduplicate=1 insert_deduplication_token=<id> insert_shard_id=0 join_overflow_mode=throw limit=0 low_cardinality_allow_in_native_format=1 materialized_views_ignore_errors=0 max_partitions_per_insert_block=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- E: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
-- F: allow_experimental_codecs=1 allow_experimental_nullable_tuple_type=1 allow_suspicious_codecs=1 allow_suspicious_fixed_string_types=1 allow_suspicious_indices=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_primary_key=1 allow_suspicious_ttl_expressions=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- G: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- H: output_format_native_encode_types_in_binary_format=0
-- I: max_partition_size_to_drop=0 max_table_size_to_drop=0 output_format_native_encode_types_in_binary_format=0
-- J: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=0 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- K: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- L: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- M: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- N: allow_replace_partition_from_empty_source=1 max_partition_size_to_drop=0 max_table_size_to_drop=0 output_format_native_encode_types_in_binary_format=0
-- O: allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 alter_sync=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
