-- The sink's requests over HTTP to two replicas. The DSN names replica 1. For Cloud, a proxy imitates the service.
-- A letter stands for a set of settings, and <read n> for a long query; both are listed at the end.
-- "new session" has a new session_id, which is also its X-ClickHouse-Replica-Tag. A stream's trace omits these requests.
-- "pinned" has such an id and tag, and session_check=1, so any other replica would refuse it.
-- Consecutive equal queries, or pairs of them, are shown once: a poll, or the test of a load balancer.

-- ======== Append, a new table
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* B */ SELECT toString(serverUUID());
/* C new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* D pinned */ SYSTEM SYNC DATABASE REPLICA db;
/* D pinned */ SYSTEM SYNC REPLICA t PULL;
/* B pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* B pinned */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* E pinned */ CREATE TABLE IF NOT EXISTS t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplicatedMergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000;
/* B pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* B pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* B pinned */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* B */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
/* F */ INSERT INTO t (p, id, version, gone, v) FORMAT Native;

-- ======== Append Atomic
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
/* C new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* G pinned */ <read 3: system.clusters>;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 4: system.parts system.processes system.replicas>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* I pinned */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8 COMMENT '<now>') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":3600,"replica":"<uuid1>"}';
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* G pinned */ <read 6: system.tables>;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplicatedMergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192;
/* J pinned */ ALTER TABLE stage1 MODIFY SETTING assign_part_uuids = 1;
/* L pinned */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* M pinned */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ <read 7: 'stage1' system.parts>;
/* I pinned */ CREATE TABLE IF NOT EXISTS lock2 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* G pinned */ <read 6: system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* J pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>';
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* J pinned */ ALTER TABLE t ATTACH PARTITION ALL FROM stage1;
/* N pinned */ DROP TABLE IF EXISTS lock2;
/* N pinned */ DROP TABLE IF EXISTS stage1;
/* N pinned */ DROP TABLE IF EXISTS owner0;

-- ======== Replace
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
/* C new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* G pinned */ <read 3: system.clusters>;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 4: system.parts system.processes system.replicas>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* I pinned */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8 COMMENT '<now>') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":3600,"replica":"<uuid1>"}';
/* J pinned */ SYSTEM SYNC REPLICA t PULL;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* G pinned */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* G pinned */ <read 6: system.tables>;
/* I pinned */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplicatedMergeTree PARTITION BY p ORDER BY id SETTINGS assign_part_uuids = 1, max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000;
/* I pinned */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* I pinned */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* J pinned */ EXCHANGE TABLES stage2 AND stage3;
/* L pinned */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* M pinned */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* G pinned */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* J pinned */ SYSTEM SYNC REPLICA t PULL;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* J pinned */ ALTER TABLE stage1 RESET SETTING assign_part_uuids;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 8: 'stage1' system.columns system.parts system.replicas system.tables>;
/* I pinned */ CREATE TABLE IF NOT EXISTS lock4 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* G pinned */ <read 6: system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* J pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>';
/* J pinned */ EXCHANGE TABLES stage1 AND t;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 8: 't' system.columns system.parts system.replicas system.tables>;
/* N pinned */ DROP TABLE IF EXISTS lock4, stage2, stage3;
/* N pinned */ DROP TABLE IF EXISTS stage1;
/* N pinned */ DROP TABLE IF EXISTS owner0;

-- ======== Merge, one partition
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
/* C new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* G pinned */ <read 3: system.clusters>;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 4: system.parts system.processes system.replicas>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* I pinned */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8 COMMENT '<now>') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":3600,"replica":"<uuid1>"}';
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ SELECT '' FROM system.processes WHERE 0 UNION ALL SELECT '' FROM system.detached_parts WHERE 0;
/* G pinned */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* G pinned */ <read 6: system.tables>;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplicatedMergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192;
/* J pinned */ ALTER TABLE stage1 MODIFY SETTING assign_part_uuids = 1;
/* I pinned */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = ReplicatedMergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000;
/* I pinned */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* I pinned */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* J pinned */ EXCHANGE TABLES stage3 AND stage4;
/* L pinned */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* M pinned */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* O pinned */ SELECT toString(count()) FROM t;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage5 AS stage1;
/* J pinned */ ALTER TABLE stage5 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* G pinned */ <read 9: 't' system.tables>;
/* P pinned */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* J pinned */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
/* N pinned */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM t;
/* Q pinned */ DESCRIBE TABLE (SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id);
/* I pinned */ CREATE TABLE IF NOT EXISTS stage9 (id Int64, __chsink_sequence UInt64) ENGINE = ReplicatedMergeTree ORDER BY tuple();
/* R pinned */ INSERT INTO stage9 (id, __chsink_sequence) SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* R pinned */ INSERT INTO stage8 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage9) AND __chsink_sequence % 65536 = 0;
/* G pinned */ <read 7: 'stage8' system.parts>;
/* G pinned */ <read 7: 'stage6' system.parts>;
/* S pinned */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM t WHERE _partition_id IN ('1') AND (id) IN (SELECT id FROM stage9)), 0)), toString(ifNull((0), 0)) FROM stage6 WHERE (id) IN (SELECT id FROM stage9) GROUP BY _part;
/* T pinned */ INSERT INTO stage7 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage6 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage9), 0);
/* S pinned */ SELECT toString(count()) FROM stage6 WHERE _part IN ('1_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage9), 0);
/* N pinned */ ALTER TABLE stage5 ATTACH PARTITION ID '1' FROM stage6;
/* N pinned */ ALTER TABLE stage6 DROP PART '1_1_1_0', ATTACH PARTITION ALL FROM stage7, ATTACH PARTITION ALL FROM stage8;
/* N pinned */ ALTER TABLE stage6 ATTACH PARTITION ID '2' FROM t;
/* N pinned */ ALTER TABLE stage5 ATTACH PARTITION ID '2' FROM stage6;
/* G pinned */ <read 5: 'stage6' system.mutations system.parts system.tables>;
/* J pinned */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* J pinned */ ALTER TABLE stage6 RESET SETTING assign_part_uuids;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 8: 'stage6' system.columns system.parts system.replicas system.tables>;
/* I pinned */ CREATE TABLE IF NOT EXISTS lock10 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* G pinned */ <read 6: system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* J pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>';
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* J pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>', MODIFY COMMENT '{"format":5,"lease_seconds":3600,"replica":"<uuid1>","records":{"t":{"live":"<uuid2>","candidate":"<uuid3>","baseline":"stage5","before":{"1":{"first_block":0,"version":0,"rows":2},"2":{"first_block":0,"version":0,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":3,"2":1}}}}}';
/* J pinned */ EXCHANGE TABLES stage6 AND t;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 8: 't' system.columns system.parts system.replicas system.tables>;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 10: system.processes>;
/* J pinned */ SYSTEM SYNC REPLICA stage6 LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 'stage6' AND type = 'ALTER_METADATA';
/* G pinned */ <read 11: 'stage6' system.mutations system.parts system.tables>;
/* N pinned */ DROP TABLE IF EXISTS lock10, stage3, stage4;
/* N pinned */ DROP TABLE IF EXISTS stage2;
/* N pinned */ DROP TABLE IF EXISTS stage1;
/* N pinned */ DROP TABLE IF EXISTS stage5;
/* N pinned */ DROP TABLE IF EXISTS stage6;
/* N pinned */ DROP TABLE IF EXISTS stage7;
/* N pinned */ DROP TABLE IF EXISTS stage8;
/* N pinned */ DROP TABLE IF EXISTS stage9;
/* N pinned */ DROP TABLE IF EXISTS owner0;

-- ======== Merge, two partitions
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
/* C new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* G pinned */ <read 3: system.clusters>;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 4: system.parts system.processes system.replicas>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* I pinned */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8 COMMENT '<now>') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":3600,"replica":"<uuid1>"}';
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ SELECT '' FROM system.processes WHERE 0 UNION ALL SELECT '' FROM system.detached_parts WHERE 0;
/* G pinned */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* G pinned */ <read 6: system.tables>;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplicatedMergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192;
/* J pinned */ ALTER TABLE stage1 MODIFY SETTING assign_part_uuids = 1;
/* I pinned */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = ReplicatedMergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000;
/* I pinned */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* I pinned */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* J pinned */ EXCHANGE TABLES stage3 AND stage4;
/* L pinned */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* M pinned */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* O pinned */ SELECT toString(count()) FROM t;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage5 AS stage1;
/* J pinned */ ALTER TABLE stage5 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* G pinned */ <read 9: 't' system.tables>;
/* P pinned */ SELECT CAST(_partition_id, 'String') FROM t WHERE 1 AND (id) IN (SELECT id FROM stage2) GROUP BY _partition_id;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage6 AS stage1;
/* J pinned */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
/* N pinned */ ALTER TABLE stage6 ATTACH PARTITION ID '1' FROM t, ATTACH PARTITION ID '2' FROM t;
/* Q pinned */ DESCRIBE TABLE (SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id);
/* I pinned */ CREATE TABLE IF NOT EXISTS stage9 (id Int64, __chsink_sequence UInt64) ENGINE = ReplicatedMergeTree ORDER BY tuple();
/* R pinned */ INSERT INTO stage9 (id, __chsink_sequence) SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* R pinned */ INSERT INTO stage8 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage9) AND __chsink_sequence % 65536 = 0;
/* G pinned */ <read 7: 'stage8' system.parts>;
/* G pinned */ <read 7: 'stage6' system.parts>;
/* S pinned */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM t WHERE _partition_id IN ('1', '2') AND (id) IN (SELECT id FROM stage9)), 0)), toString(ifNull((0), 0)) FROM stage6 WHERE (id) IN (SELECT id FROM stage9) GROUP BY _part;
/* T pinned */ INSERT INTO stage7 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage6 WHERE _part IN ('1_1_1_0', '2_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage9), 0);
/* S pinned */ SELECT toString(count()) FROM stage6 WHERE _part IN ('1_1_1_0', '2_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage9), 0);
/* N pinned */ ALTER TABLE stage5 ATTACH PARTITION ID '1' FROM stage6, ATTACH PARTITION ID '2' FROM stage6;
/* N pinned */ ALTER TABLE stage6 DROP PART '1_1_1_0', DROP PART '2_1_1_0', ATTACH PARTITION ALL FROM stage7, ATTACH PARTITION ALL FROM stage8;
/* G pinned */ <read 5: 'stage6' system.mutations system.parts system.tables>;
/* J pinned */ ALTER TABLE stage6 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1;
/* J pinned */ ALTER TABLE stage6 RESET SETTING assign_part_uuids;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 8: 'stage6' system.columns system.parts system.replicas system.tables>;
/* I pinned */ CREATE TABLE IF NOT EXISTS lock10 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* G pinned */ <read 6: system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* J pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>';
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* J pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>', MODIFY COMMENT '{"format":5,"lease_seconds":3600,"replica":"<uuid1>","records":{"t":{"live":"<uuid2>","candidate":"<uuid3>","baseline":"stage5","before":{"1":{"first_block":3,"version":3,"rows":2},"2":{"first_block":1,"version":1,"rows":2}},"exchange":{"definition":"<run>","versions":{"1":3,"2":3}}}}}';
/* J pinned */ EXCHANGE TABLES stage6 AND t;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 8: 't' system.columns system.parts system.replicas system.tables>;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 10: system.processes>;
/* J pinned */ SYSTEM SYNC REPLICA stage6 LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 'stage6' AND type = 'ALTER_METADATA';
/* G pinned */ <read 11: 'stage6' system.mutations system.parts system.tables>;
/* N pinned */ DROP TABLE IF EXISTS lock10, stage3, stage4;
/* N pinned */ DROP TABLE IF EXISTS stage2;
/* N pinned */ DROP TABLE IF EXISTS stage1;
/* N pinned */ DROP TABLE IF EXISTS stage5;
/* N pinned */ DROP TABLE IF EXISTS stage6;
/* N pinned */ DROP TABLE IF EXISTS stage7;
/* N pinned */ DROP TABLE IF EXISTS stage8;
/* N pinned */ DROP TABLE IF EXISTS stage9;
/* N pinned */ DROP TABLE IF EXISTS owner0;

-- ======== Cursor
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
/* C new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* D pinned */ SYSTEM SYNC DATABASE REPLICA db;
/* B pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* B pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* D pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* B pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* U pinned */ SELECT toString(highest), toString(0) FROM (SELECT CAST(assumeNotNull(max(t.id)), 'Int64') AS highest FROM t AS t HAVING count(t.id) > 0);
/* B pinned */ <read 12: system.tables>;

-- ======== a new stream: its opening, a commit and its closing
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
/* G pinned */ <read 3: system.clusters>;
/* G pinned */ SELECT host_name, toString(port) FROM system.clusters WHERE cluster = 'db' AND is_active ORDER BY shard_num, replica_num;
/* H pinned */ <read 4: system.parts system.processes system.replicas>;
/* J pinned */ SYSTEM SYNC REPLICA journal LIGHTWEIGHT;
/* G pinned */ <read 2: 'journal' system.columns system.databases system.tables>;
/* G pinned */ SELECT name FROM system.databases WHERE name = 'db';
/* I pinned */ CREATE TABLE IF NOT EXISTS journal (id String, slot UInt8, serial Int64, position String, record String, epoch_0 UInt8 ALIAS 0 COMMENT '{"epoch":0,"holder":""}', version_0 UInt8 ALIAS 0 COMMENT '{"serial":0,"slot":0,"pending":false,"epoch":0,"holder":""}') ENGINE = ReplicatedReplacingMergeTree(serial) ORDER BY (id, slot) SETTINGS old_parts_lifetime = 10 COMMENT '{"format":1,"name":"s","cluster":"","id":"<random>"}';
/* J pinned */ SYSTEM SYNC REPLICA journal LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 'journal' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 'journal' system.columns system.databases system.tables>;
/* G pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* I pinned */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8 COMMENT '<now>') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1},"replica":"<uuid1>"}';
/* J pinned */ ALTER TABLE journal DROP COLUMN epoch_0, ADD COLUMN epoch_<random> UInt8 ALIAS 0 COMMENT '{"epoch":1,"holder":"<run>"}';
/* J pinned */ SYSTEM SYNC REPLICA journal LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 'journal' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 'journal' system.columns system.databases system.tables>;
/* J pinned */ SYSTEM SYNC REPLICA journal LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 'journal' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 'journal' system.columns system.databases system.tables>;
/* J pinned */ SYSTEM SYNC REPLICA journal LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 'journal' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 'journal' system.columns system.databases system.tables>;
/* G pinned */ <read 6: system.tables>;
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000');
/* G pinned */ <read 6: system.tables>;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplicatedMergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192;
/* J pinned */ ALTER TABLE stage1 MODIFY SETTING assign_part_uuids = 1;
/* G pinned */ SELECT toString(count() > 0) FROM system.replicas WHERE database = 'db' AND table = 'journal' AND (is_readonly OR is_session_expired);
/* L pinned */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* G pinned */ <read 5: 'stage1' system.mutations system.parts system.tables>;
/* I pinned */ CREATE TABLE IF NOT EXISTS lock2 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* G pinned */ <read 6: system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* J pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>';
/* J pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 2: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* V pinned */ INSERT INTO journal (id, slot, serial, position, record) SELECT '<random>' AS id, 1, 68719476737, '1' AS position, '[{"name":"t","mode":"append","arguments":{"Atomic":false},"key":["id"],"fields":[["p","id","version","gone","v"]],"rows":2,"shards":[{"stage":"<uuid2>","action":"move","candidate":"<uuid2>","query_id":"<id>-publish","replica":"<uuid1>","checked_at":<now>,"live":"<uuid3>"}]}]' AS record;
/* J pinned */ ALTER TABLE journal DROP COLUMN version_0, ADD COLUMN version_1 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":true,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* N pinned */ ALTER TABLE stage1 MOVE PARTITION ID '4' TO TABLE t;
/* J pinned */ ALTER TABLE journal DROP COLUMN version_1, ADD COLUMN version_2 UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":false,"epoch":1,"holder":"<run>"}' AFTER epoch_<random>;
/* N pinned */ DROP TABLE IF EXISTS lock2;
/* N pinned */ DROP TABLE IF EXISTS stage1;
/* N pinned */ DROP TABLE IF EXISTS owner0;
-- beside that commit, the next one is prepared; the closing drops its tables
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* I pinned */ CREATE TABLE IF NOT EXISTS owner3 (alive UInt8 COMMENT '<now>') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":3600,"stream":{"journal":"journal","id":"<random>","cluster":"","epoch":1},"replica":"<uuid1>"}';
/* G pinned */ <read 6: system.tables>;
/* K pinned */ CREATE TABLE IF NOT EXISTS stage4 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplicatedMergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192;
/* J pinned */ ALTER TABLE stage4 MODIFY SETTING assign_part_uuids = 1;
/* N pinned */ DROP TABLE IF EXISTS stage4;
/* N pinned */ DROP TABLE IF EXISTS owner3;

-- ======== reads
-- 1: SELECT version(), timezone(), queryID(), toJSONString(groupArray(arrayConcat([name, value, toString(readonly), ifNull(min, ''), ifNull(max, '')], COLUMNS('^disallowed_values$')))), ifNull((SELECT toJSONString(mapFromArrays(groupArray(name), groupArray(engine))) FROM system.databases WHERE engine IN ('Replicated', 'Shared')), '{}') FROM system.settings WHERE name IN (…)
-- 2: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name = ? UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table = ?
-- 3: SELECT cluster, toString(shard_num), toString(shard_weight), host_name, toString(port), toString(internal_replication), if(is_local, toString(serverUUID()), '') FROM system.clusters ORDER BY cluster, shard_num, replica_num
-- 4: SELECT * FROM clusterAllReplicas('db', view(SELECT toString(serverUUID()) AS replica, toString(zookeeperSessionUptime() > 0) AS has_keeper, toJSONString(groupArray(array(*))) AS result FROM (SELECT name FROM system.parts WHERE 0 UNION ALL SELECT table FROM system.replicas WHERE 0 UNION ALL SELECT query_id FROM system.processes WHERE 0)))
-- 5: SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)), toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)), toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)'))) FROM system.parts WHERE database = 'db' AND table = ? GROUP BY table, partition_id UNION ALL SELECT table, '', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? GROUP BY table UNION ALL SELECT table, '.', toString(uuid), toString(engine = 'TableProxy' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 6: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_')
-- 7: SELECT name, partition_id, toString(rows), toString(part_type = 'Wide') FROM system.parts WHERE database = 'db' AND table = ? AND active AND rows > 0 ORDER BY partition_id, min_block_number
-- 8: SELECT * FROM clusterAllReplicas('db', view(SELECT toString(serverUUID()) AS replica, toString(zookeeperSessionUptime() > 0) AS has_keeper, toJSONString(groupArray(array(*))) AS result FROM (SELECT 'part' AS kind, name AS a, partition_id AS b, toString(min_block_number) AS c, toString(max_block_number) AS d, toString(rows) AS e, toString(active) AS f FROM system.parts WHERE database = 'db' AND table = ? AND rows > 0 UNION ALL SELECT 'table', max(toString(uuid)), hostName(), '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ? UNION ALL SELECT 'columns', toString(groupBitXor(cityHash64(name, type))), '', '', '', '', '' FROM system.columns WHERE database = 'db' AND table = ? UNION ALL SELECT 'replica', toString(is_readonly), replica_name, '', '', '', '' FROM system.replicas WHERE database = 'db' AND table = ?)))
-- 9: SELECT database, name, engine, engine_full, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer', 'Distributed') AND position(create_table_query, ?)
-- 10: SELECT * FROM clusterAllReplicas('db', view(SELECT toString(serverUUID()) AS replica, toString(zookeeperSessionUptime() > 0) AS has_keeper, toJSONString(groupArray(array(*))) AS result FROM (SELECT current_database, left(query, 2000) AS start, toString(toInt64(ceil(elapsed * 1e6))) AS age FROM system.processes WHERE (query_kind LIKE '%Insert%' OR query_kind IN ('Alter', 'Delete', 'Update', 'Drop')))))
-- 11: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active), toString(data_version), hash_of_all_files FROM system.parts WHERE database = 'db' AND table = ? AND (active OR min_block_number = max_block_number AND max_block_number > -1) UNION ALL SELECT 'mutations', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? UNION ALL SELECT 'table', toString(uuid), create_table_query, '', '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 12: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_cursor_e3b98a4da31a127d_')

-- ======== settings
-- A: additional_result_filter= additional_table_filters={} insert_deduplication_token=<id> limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 use_query_cache=0
-- B: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- C: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- D: database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distributed_ddl_output_mode=none_only_active output_format_native_encode_types_in_binary_format=0
-- E: allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distributed_ddl_output_mode=none_only_active enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- F: additional_result_filter= additional_table_filters={} apply_deleted_mask=1 async_insert=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 input_format_native_allow_types_conversion=0 input_format_native_decode_types_in_binary_format=0 input_format_null_as_default=0 input_format_skip_unknown_fields=0 insert_deduplicate=1 insert_deduplication_token=<id> insert_keeper_max_retries=3 insert_shard_id=0 join_overflow_mode=throw limit=0 low_cardinality_allow_in_native_format=1 materialized_views_ignore_errors=0 max_partitions_per_insert_block=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- G: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw select_sequential_consistency=0 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- H: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw select_sequential_consistency=0 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=1 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- I: allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 alter_sync=1 data_type_default_nullable=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distributed_ddl_output_mode=none_only_active enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0 select_sequential_consistency=0
-- J: alter_sync=1 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distributed_ddl_output_mode=none_only_active output_format_native_encode_types_in_binary_format=0 select_sequential_consistency=0
-- K: allow_experimental_codecs=1 allow_experimental_nullable_tuple_type=1 allow_suspicious_codecs=1 allow_suspicious_fixed_string_types=1 allow_suspicious_indices=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_primary_key=1 allow_suspicious_ttl_expressions=1 allow_suspicious_variant_types=1 alter_sync=1 data_type_default_nullable=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distributed_ddl_output_mode=none_only_active enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0 select_sequential_consistency=0
-- L: additional_result_filter= additional_table_filters={} alter_sync=1 apply_deleted_mask=1 async_insert=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 input_format_native_allow_types_conversion=0 input_format_native_decode_types_in_binary_format=0 input_format_null_as_default=0 input_format_skip_unknown_fields=0 insert_deduplicate=1 insert_deduplication_token=<id> insert_shard_id=0 join_overflow_mode=throw limit=0 low_cardinality_allow_in_native_format=1 materialized_views_ignore_errors=0 max_partitions_per_insert_block=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- M: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
-- N: alter_sync=1 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distributed_ddl_output_mode=none_only_active max_partition_size_to_drop=0 max_table_size_to_drop=0 output_format_native_encode_types_in_binary_format=0 select_sequential_consistency=0
-- O: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 apply_deleted_mask=0 apply_patch_parts=1 cast_keep_nullable=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- P: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- Q: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 describe_include_subcolumns=0 describe_include_virtual_columns=0 distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 print_pretty_type_names=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 use_structure_from_insertion_table_in_table_functions=0
-- R: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- S: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- T: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- U: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
-- V: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 alter_sync=1 async_insert=0 database_atomic_wait_for_drop_and_detach_synchronously=0 database_replicated_initial_query_timeout_sec=20 database_shared_drop_table_delay_seconds=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw distributed_ddl_output_mode=none_only_active empty_result_for_aggregation_by_empty_set=0 enable_time_time64_type=1 group_by_overflow_mode=throw insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw select_sequential_consistency=0 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
