-- The sink's requests over HTTP to two replicas. The DSN names replica 1. For Cloud, a proxy imitates the service.
-- A letter stands for a set of settings, and <read n> for a long query; both are listed at the end.
-- "new session" has a new session_id, which is also its X-ClickHouse-Replica-Tag. A stream's trace omits these requests.
-- "pinned" has such an id and tag, and session_check=1, so any other replica would refuse it.
-- Consecutive equal queries, or pairs of them, are shown once: a poll, or the test of a load balancer.

-- ======== Append, a new table
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: system.clusters>;
/* C */ SELECT toString(_shard_num), port FROM clusterAllReplicas('first_shard', view(SELECT toString(getServerPort('http_port')) AS port));
-- on replica 2
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
-- on replica 1
/* B new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* B pinned */ <read 3: 't' 't_local' system.columns system.databases system.tables>;
-- on replica 2
/* B */ <read 3: 't' 't_local' system.columns system.databases system.tables>;
-- on replica 1
/* B pinned */ <read 4: 't' system.columns system.databases system.tables>;
-- on replica 2
/* B */ <read 4: 't' system.columns system.databases system.tables>;
-- on replica 1
/* D pinned */ SYSTEM SYNC REPLICA t PULL;
/* B pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* E pinned */ CREATE TABLE IF NOT EXISTS t UUID '<uuid2>' (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplicatedMergeTree ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000;
/* B pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* B pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* B pinned */ <read 4: 't' system.columns system.databases system.tables>;
-- on replica 2
/* B */ <read 4: 't' system.columns system.databases system.tables>;
/* B */ SELECT name FROM system.databases WHERE name = 'db';
/* E */ CREATE TABLE IF NOT EXISTS t UUID '<uuid2>' (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplicatedMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}') ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192;
-- on replica 1
/* B pinned */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
-- on replica 2
/* B */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
-- on replica 1
/* B pinned */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
/* F pinned */ INSERT INTO t (p, id, version, gone, v) FORMAT Native;

-- ======== Append Atomic
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: system.clusters>;
/* C */ SELECT toString(_shard_num), port FROM clusterAllReplicas('first_shard', view(SELECT toString(getServerPort('http_port')) AS port));
-- on replica 2
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
-- on replica 1
/* B new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* G pinned */ <read 3: 't' 't_local' system.columns system.databases system.tables>;
/* G pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* H pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
-- on replica 2
/* B */ <read 4: 't' system.columns system.databases system.tables>;
/* B */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
-- on replica 1
/* G pinned */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
-- on replica 2
/* B */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
-- on replica 1
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* I pinned */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8 COMMENT '<now>') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":3600,"replica":"<uuid1>"}';
/* G pinned */ <read 6: system.tables>;
/* J pinned */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192;
/* H pinned */ ALTER TABLE stage1 MODIFY SETTING assign_part_uuids = 1;
/* K pinned */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* L pinned */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* H pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* I pinned */ CREATE TABLE IF NOT EXISTS lock2 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* G pinned */ <read 6: system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* H pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>';
/* H pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* H pinned */ ALTER TABLE t ATTACH PARTITION ALL FROM stage1;
/* M pinned */ DROP TABLE IF EXISTS lock2;
/* M pinned */ DROP TABLE IF EXISTS stage1 SYNC;
/* M pinned */ DROP TABLE IF EXISTS owner0;

-- ======== Replace
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: system.clusters>;
/* C */ SELECT toString(_shard_num), port FROM clusterAllReplicas('first_shard', view(SELECT toString(getServerPort('http_port')) AS port));
-- on replica 2
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
-- on replica 1
/* B new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* G pinned */ <read 3: 't' 't_local' system.columns system.databases system.tables>;
/* G pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* H pinned */ SYSTEM SYNC REPLICA t PULL;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
-- on replica 2
/* B */ <read 4: 't' system.columns system.databases system.tables>;
/* B */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
-- on replica 1
/* G pinned */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
-- on replica 2
/* B */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
-- on replica 1
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* I pinned */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8 COMMENT '<now>') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":3600,"replica":"<uuid1>"}';
/* G pinned */ <read 6: system.tables>;
/* J pinned */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192;
/* H pinned */ ALTER TABLE stage1 MODIFY SETTING assign_part_uuids = 1;
/* K pinned */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* L pinned */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* H pinned */ SYSTEM SYNC REPLICA t PULL;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* I pinned */ CREATE TABLE IF NOT EXISTS lock2 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* G pinned */ <read 6: system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* H pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>';
/* H pinned */ SYSTEM SYNC REPLICA t PULL;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* N pinned */ ALTER TABLE t REPLACE PARTITION ID 'all' FROM stage1;
/* M pinned */ DROP TABLE IF EXISTS lock2;
/* M pinned */ DROP TABLE IF EXISTS stage1 SYNC;
/* M pinned */ DROP TABLE IF EXISTS owner0;

-- ======== Merge, one partition
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: system.clusters>;
/* C */ SELECT toString(_shard_num), port FROM clusterAllReplicas('first_shard', view(SELECT toString(getServerPort('http_port')) AS port));
-- on replica 2
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
-- on replica 1
/* B new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* G pinned */ <read 3: 't' 't_local' system.columns system.databases system.tables>;
/* G pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* H pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ SELECT '' FROM system.processes WHERE 0 UNION ALL SELECT '' FROM system.detached_parts WHERE 0;
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
-- on replica 2
/* B */ <read 4: 't' system.columns system.databases system.tables>;
/* B */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
-- on replica 1
/* G pinned */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
-- on replica 2
/* B */ SELECT zookeeper_path FROM system.replicas WHERE database = 'db' AND table = 't';
-- on replica 1
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* I pinned */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8 COMMENT '<now>') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":3600,"replica":"<uuid1>"}';
/* G pinned */ <read 6: system.tables>;
/* J pinned */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = MergeTree ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192;
/* H pinned */ ALTER TABLE stage1 MODIFY SETTING assign_part_uuids = 1;
/* I pinned */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000;
/* K pinned */ INSERT INTO stage2 (p, id, version, gone, v, __chsink_sequence) FORMAT Native;
/* L pinned */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* H pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* O pinned */ SELECT toString(count()) FROM t;
/* G pinned */ <read 7: 't' system.tables>;
/* J pinned */ CREATE TABLE IF NOT EXISTS stage3 AS stage1;
/* H pinned */ ALTER TABLE stage3 MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 0;
/* J pinned */ CREATE TABLE IF NOT EXISTS stage4 AS stage1;
/* J pinned */ CREATE TABLE IF NOT EXISTS stage5 AS stage1;
/* M pinned */ ALTER TABLE stage3 ATTACH PARTITION ID 'all' FROM t;
/* P pinned */ CREATE TABLE stage6 ENGINE = MergeTree ORDER BY tuple() AS SELECT id, __chsink_sequence FROM stage2 ORDER BY __chsink_sequence DESC LIMIT 1 BY id;
/* Q pinned */ INSERT INTO stage5 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage2 WHERE __chsink_sequence IN (SELECT __chsink_sequence FROM stage6) AND __chsink_sequence % 65536 = 0;
/* G pinned */ <read 8: 'stage5' system.parts>;
/* G pinned */ <read 8: 'stage3' system.parts>;
/* R pinned */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((SELECT uniqExact(id) FROM t WHERE _partition_id IN ('all') AND (id) IN (SELECT id FROM stage6)), 0)), toString(ifNull((0), 0)) FROM stage3 WHERE (id) IN (SELECT id FROM stage6) GROUP BY _part;
/* S pinned */ INSERT INTO stage4 (p, id, version, gone, v) SELECT p, id, version, gone, v FROM stage3 WHERE _part IN ('all_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage6), 0);
/* R pinned */ SELECT toString(count()) FROM stage3 WHERE _part IN ('all_1_1_0') AND NOT ifNull((id) IN (SELECT id FROM stage6), 0);
/* T pinned */ SELECT toString(count()) FROM stage4 WHERE _partition_id IN ('all');
/* M pinned */ ALTER TABLE stage3 DROP PART 'all_1_1_0', ATTACH PARTITION ALL FROM stage4, ATTACH PARTITION ALL FROM stage5;
/* G pinned */ <read 5: 'stage3' system.mutations system.parts system.tables>;
/* I pinned */ CREATE TABLE IF NOT EXISTS lock7 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* G pinned */ <read 6: system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* H pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>';
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* H pinned */ ALTER TABLE t ADD CONSTRAINT IF NOT EXISTS fence CHECK toUnixTimestamp(now()) > <number>;
-- on replica 2
/* B */ SELECT toString(count() > 0) FROM system.tables WHERE database = 'db' AND table = 't' AND NOT position(create_table_query, 'fence') AND zookeeperSessionUptime() > 0;
-- on replica 1
/* U pinned */ <read 9: system.processes>;
-- on replica 2
/* V */ <read 9: system.processes>;
-- on replica 1
/* G pinned */ SELECT toString(log_max_index) FROM system.replicas WHERE database = 'db' AND table = 't';
/* H pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* G pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* G pinned */ <read 5: 't' system.mutations system.parts system.tables>;
/* G pinned */ SELECT toString(toUnixTimestamp64Micro(now64(6)));
/* H pinned */ ALTER TABLE owner0 COMMENT COLUMN alive '<now>', MODIFY COMMENT '{"format":5,"lease_seconds":3600,"replica":"<uuid1>","records":{"t":{"live":"","candidate":"","before":null,"replacement":{"blocks":{"all":4},"log":<number>}}}}';
/* N pinned */ ALTER TABLE t REPLACE PARTITION ID 'all' FROM stage3;
/* G pinned */ SELECT toString(log_max_index) FROM system.replicas WHERE database = 'db' AND table = 't';
/* G pinned */ <read 10: 't' system.mutations system.parts system.tables>;
/* G pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* H pinned */ ALTER TABLE t DROP CONSTRAINT IF EXISTS fence;
/* M pinned */ DROP TABLE IF EXISTS lock7;
/* M pinned */ DROP TABLE IF EXISTS stage2 SYNC;
/* M pinned */ DROP TABLE IF EXISTS stage1 SYNC;
/* M pinned */ DROP TABLE IF EXISTS stage3 SYNC;
/* M pinned */ DROP TABLE IF EXISTS stage4 SYNC;
/* M pinned */ DROP TABLE IF EXISTS stage5 SYNC;
/* M pinned */ DROP TABLE IF EXISTS stage6 SYNC;
/* M pinned */ DROP TABLE IF EXISTS owner0;

-- ======== Cursor
-- on replica 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: system.clusters>;
/* C */ SELECT toString(_shard_num), port FROM clusterAllReplicas('first_shard', view(SELECT toString(getServerPort('http_port')) AS port));
-- on replica 2
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT toString(serverUUID());
-- on replica 1
/* B new session */ SELECT toString(serverUUID()) WHERE NOT throwIf(toString(serverUUID()) != '<uuid1>');
/* B pinned */ <read 3: 't' 't_local' system.columns system.databases system.tables>;
/* B pinned */ SELECT maxIf(value, name = 'replicated_deduplication_window'), maxIf(value, name = 'replicated_deduplication_window_seconds') FROM system.replicated_merge_tree_settings;
/* B pinned */ <read 4: 't' system.columns system.databases system.tables>;
/* D pinned */ SYSTEM SYNC REPLICA t LIGHTWEIGHT;
/* B pinned */ SELECT toString(count() > 0) FROM system.replication_queue WHERE database = 'db' AND table = 't' AND type = 'ALTER_METADATA';
/* W pinned */ SELECT toString(highest), toString(0) FROM (SELECT CAST(assumeNotNull(max(t.id)), 'Int64') AS highest FROM t AS t HAVING count(t.id) > 0);
/* B pinned */ <read 11: system.tables>;
-- on replica 2
/* B */ <read 11: system.tables>;

-- ======== reads
-- 1: SELECT version(), timezone(), queryID(), toJSONString(groupArray(arrayConcat([name, value, toString(readonly), ifNull(min, ''), ifNull(max, '')], COLUMNS('^disallowed_values$')))), ifNull((SELECT toJSONString(mapFromArrays(groupArray(name), groupArray(engine))) FROM system.databases WHERE engine IN ('Replicated', 'Shared')), '{}') FROM system.settings WHERE name IN (…)
-- 2: SELECT cluster, toString(shard_num), toString(shard_weight), host_name, toString(port), toString(internal_replication), if(is_local, toString(serverUUID()), '') FROM system.clusters ORDER BY cluster, shard_num, replica_num
-- 3: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name IN (?, ?) UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table IN (?, ?)
-- 4: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name = ? UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table = ?
-- 5: SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)), toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)), toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)'))) FROM system.parts WHERE database = 'db' AND table = ? GROUP BY table, partition_id UNION ALL SELECT table, '', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? GROUP BY table UNION ALL SELECT table, '.', toString(uuid), toString(engine = 'TableProxy' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 6: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_')
-- 7: SELECT database, name, engine, engine_full, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer', 'Distributed') AND position(create_table_query, ?)
-- 8: SELECT name, partition_id, toString(rows), toString(part_type = 'Wide') FROM system.parts WHERE database = 'db' AND table = ? AND active AND rows > 0 ORDER BY partition_id, min_block_number
-- 9: SELECT toString(serverUUID()) AS replica, toString(zookeeperSessionUptime() > 0) AS has_keeper, toJSONString(groupArray(array(*))) AS result FROM (SELECT current_database, left(query, 2000) AS start, toString(toInt64(ceil(elapsed * 1e6))) AS age FROM system.processes WHERE (query_kind LIKE '%Insert%' OR query_kind IN ('Alter', 'Delete', 'Update', 'Drop')))
-- 10: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active), toString(data_version), hash_of_all_files FROM system.parts WHERE database = 'db' AND table = ? AND (active OR min_block_number = max_block_number AND max_block_number > -1) UNION ALL SELECT 'mutations', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? UNION ALL SELECT 'table', toString(uuid), create_table_query, '', '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 11: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_cursor_e3b98a4da31a127d_')

-- ======== settings
-- A: additional_result_filter= additional_table_filters={} insert_deduplication_token=<id> limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 use_query_cache=0
-- B: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- C: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=1 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
-- D: output_format_native_encode_types_in_binary_format=0
-- E: allow_experimental_codecs=1 allow_experimental_nullable_tuple_type=1 allow_suspicious_codecs=1 allow_suspicious_fixed_string_types=1 allow_suspicious_indices=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_primary_key=1 allow_suspicious_ttl_expressions=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- F: additional_result_filter= additional_table_filters={} apply_deleted_mask=1 async_insert=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable distinct_overflow_mode=throw distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 input_format_native_allow_types_conversion=0 input_format_native_decode_types_in_binary_format=0 input_format_null_as_default=0 input_format_skip_unknown_fields=0 insert_deduplicate=1 insert_deduplication_token=<id> insert_keeper_max_retries=3 insert_shard_id=0 join_overflow_mode=throw limit=0 low_cardinality_allow_in_native_format=1 materialized_views_ignore_errors=0 max_partitions_per_insert_block=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- G: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw select_sequential_consistency=0 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- H: alter_sync=1 output_format_native_encode_types_in_binary_format=0 select_sequential_consistency=0
-- I: allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 alter_sync=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0 select_sequential_consistency=0
-- J: allow_experimental_codecs=1 allow_experimental_nullable_tuple_type=1 allow_suspicious_codecs=1 allow_suspicious_fixed_string_types=1 allow_suspicious_indices=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_primary_key=1 allow_suspicious_ttl_expressions=1 allow_suspicious_variant_types=1 alter_sync=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0 select_sequential_consistency=0
-- K: additional_result_filter= additional_table_filters={} alter_sync=1 apply_deleted_mask=1 async_insert=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable distinct_overflow_mode=throw distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 input_format_native_allow_types_conversion=0 input_format_native_decode_types_in_binary_format=0 input_format_null_as_default=0 input_format_skip_unknown_fields=0 insert_deduplicate=1 insert_deduplication_token=<id> insert_shard_id=0 join_overflow_mode=throw limit=0 low_cardinality_allow_in_native_format=1 materialized_views_ignore_errors=0 max_partitions_per_insert_block=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- L: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
-- M: alter_sync=1 max_partition_size_to_drop=0 max_table_size_to_drop=0 output_format_native_encode_types_in_binary_format=0 select_sequential_consistency=0
-- N: allow_replace_partition_from_empty_source=0 alter_sync=1 max_partition_size_to_drop=0 max_table_size_to_drop=0 output_format_native_encode_types_in_binary_format=0 select_sequential_consistency=0
-- O: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 apply_deleted_mask=0 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- P: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 data_type_default_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 flatten_nested=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- Q: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- R: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- S: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
-- T: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw select_sequential_consistency=0 send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- U: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 alter_sync=1 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw select_sequential_consistency=0 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=1 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- V: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=1 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- W: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
