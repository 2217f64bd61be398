-- ======== a new table
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* B */ <read 3: system.clusters>;
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* D */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* F */ ALTER TABLE stage1 RESET SETTING non_replicated_deduplication_window;
/* C */ CREATE TABLE IF NOT EXISTS lock2 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* F */ RENAME TABLE stage1 TO t;
/* G */ DROP TABLE IF EXISTS lock2;
/* G */ DROP TABLE IF EXISTS stage1 SYNC;
/* G */ DROP TABLE IF EXISTS owner0;

-- ======== an existing table, one partition
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* F */ EXCHANGE TABLES stage2 AND stage3;
/* D */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* F */ ALTER TABLE stage1 RESET SETTING non_replicated_deduplication_window;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock4 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* F */ EXCHANGE TABLES stage1 AND t;
/* G */ DROP TABLE IF EXISTS lock4, stage2, stage3;
/* G */ DROP TABLE IF EXISTS stage1 SYNC;
/* G */ DROP TABLE IF EXISTS owner0;

-- ======== an existing table, two partitions
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* F */ EXCHANGE TABLES stage2 AND stage3;
/* D */ INSERT INTO stage1 (p, id, version, gone, v) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* F */ ALTER TABLE stage1 RESET SETTING non_replicated_deduplication_window;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock4 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* F */ EXCHANGE TABLES stage1 AND t;
/* G */ DROP TABLE IF EXISTS lock4, stage2, stage3;
/* G */ DROP TABLE IF EXISTS stage1 SYNC;
/* G */ DROP TABLE IF EXISTS owner0;

-- ======== a new column
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* F */ EXCHANGE TABLES stage2 AND stage3;
/* D */ INSERT INTO stage1 (p, id, version, gone, v, extra) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* F */ ALTER TABLE stage1 RESET SETTING non_replicated_deduplication_window;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock4 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 4: system.tables>;
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* F */ EXCHANGE TABLES stage1 AND t;
/* G */ DROP TABLE IF EXISTS lock4, stage2, stage3;
/* G */ DROP TABLE IF EXISTS stage1 SYNC;
/* G */ DROP TABLE IF EXISTS owner0;

-- ======== an abort
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* F */ EXCHANGE TABLES stage2 AND stage3;
/* D */ INSERT INTO stage1 (p, id, version, gone, v, extra) FORMAT Native;
/* G */ DROP TABLE IF EXISTS stage2, stage3;
/* G */ DROP TABLE IF EXISTS stage1 SYNC;
/* G */ DROP TABLE IF EXISTS owner0;

-- ======== two shards, a new table
-- on shard 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 3: system.clusters>;
/* B */ <read 3: system.clusters>;
/* E */ SELECT toString(_shard_num), port FROM clusterAllReplicas('chtest', view(SELECT toString(getServerPort('http_port')) AS port));
/* B */ DESCRIBE TABLE (SELECT id FROM (SELECT defaultValueOfTypeName('Int64') AS p, defaultValueOfTypeName('Int64') AS id, defaultValueOfTypeName('Int64') AS version, defaultValueOfTypeName('Bool') AS gone, defaultValueOfTypeName('Nullable(String)') AS v));
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = Distributed(\'chtest\', \'db\', \'t_local\', id)');
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* B */ <read 2: 'stage1' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage2' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = Distributed('chtest', 'db', 'stage1', id) COMMENT 'chsink 1: shard weights 1 1';
/* D */ INSERT INTO stage2 (p, id, version, gone, v) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* F */ ALTER TABLE stage1 RESET SETTING non_replicated_deduplication_window;
/* C */ CREATE TABLE IF NOT EXISTS lock3 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t_local"]}';
/* B */ <read 4: system.tables>;
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* F */ RENAME TABLE stage1 TO t_local;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = Distributed('chtest', 'db', 't_local', id) COMMENT 'chsink 1: shard weights 1 1';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* G */ DROP TABLE IF EXISTS lock3;
/* G */ DROP TABLE IF EXISTS stage1 SYNC;
/* G */ DROP TABLE IF EXISTS stage2 SYNC;
/* G */ DROP TABLE IF EXISTS owner0;
-- on shard 2
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* B */ <read 2: 'stage1' system.columns system.databases system.tables>;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* F */ ALTER TABLE stage1 RESET SETTING non_replicated_deduplication_window;
/* C */ CREATE TABLE IF NOT EXISTS lock4 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t_local"]}';
/* B */ <read 4: system.tables>;
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* F */ RENAME TABLE stage1 TO t_local;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String)) ENGINE = Distributed('chtest', 'db', 't_local', id) COMMENT 'chsink 1: shard weights 1 1';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* G */ DROP TABLE IF EXISTS lock4;
/* G */ DROP TABLE IF EXISTS stage1 SYNC;
/* G */ DROP TABLE IF EXISTS owner0;

-- ======== two shards, a new column
-- on shard 1
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 3: system.clusters>;
/* B */ <read 3: system.clusters>;
/* E */ SELECT toString(_shard_num), port FROM clusterAllReplicas('chtest', view(SELECT toString(getServerPort('http_port')) AS port));
/* B */ DESCRIBE TABLE (SELECT id FROM (SELECT defaultValueOfTypeName('Int64') AS p, defaultValueOfTypeName('Int64') AS id, defaultValueOfTypeName('Int64') AS version, defaultValueOfTypeName('Bool') AS gone, defaultValueOfTypeName('Nullable(String)') AS v, defaultValueOfTypeName('Nullable(Int64)') AS extra));
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = Distributed(\'chtest\', \'db\', \'t_local\', id)');
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage2 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* F */ EXCHANGE TABLES stage2 AND stage3;
/* B */ <read 2: 'stage1' system.columns system.databases system.tables>;
/* B */ <read 2: 'stage4' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage4 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = Distributed('chtest', 'db', 'stage1', id) COMMENT 'chsink 1: shard weights 1 1';
/* D */ INSERT INTO stage4 (p, id, version, gone, v, extra) FORMAT Native;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* F */ ALTER TABLE stage1 RESET SETTING non_replicated_deduplication_window;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't_local';
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock5 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t_local"]}';
/* B */ <read 4: system.tables>;
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* F */ EXCHANGE TABLES stage1 AND t_local;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE OR REPLACE TABLE t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = Distributed('chtest', 'db', 't_local', id) COMMENT 'chsink 1: shard weights 1 1';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* G */ DROP TABLE IF EXISTS lock5, stage2, stage3;
/* G */ DROP TABLE IF EXISTS stage1 SYNC;
/* G */ DROP TABLE IF EXISTS stage4 SYNC;
/* G */ DROP TABLE IF EXISTS owner0;
-- on shard 2
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* B */ SELECT formatQuerySingleLine('CREATE TABLE IF NOT EXISTS d.t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1');
/* C */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 4: system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS stage1 (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = ReplacingMergeTree(version) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, non_replicated_deduplication_window = 10000;
/* C */ CREATE TABLE IF NOT EXISTS stage6 (probe UInt8) ENGINE = Memory COMMENT '';
/* C */ CREATE TABLE IF NOT EXISTS stage7 (probe UInt8) ENGINE = Memory COMMENT '';
/* F */ EXCHANGE TABLES stage6 AND stage7;
/* B */ <read 2: 'stage1' system.columns system.databases system.tables>;
/* E */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1'), '') FROM stage1;
/* F */ ALTER TABLE stage1 RESET SETTING non_replicated_deduplication_window;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't_local';
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE TABLE IF NOT EXISTS lock8 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t_local"]}';
/* B */ <read 4: system.tables>;
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* F */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 't_local';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* F */ EXCHANGE TABLES stage1 AND t_local;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* C */ CREATE OR REPLACE TABLE t (p Int64, id Int64, version Int64, gone Bool, v Nullable(String), extra Nullable(Int64)) ENGINE = Distributed('chtest', 'db', 't_local', id) COMMENT 'chsink 1: shard weights 1 1';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 2: 't_local' system.columns system.databases system.tables>;
/* G */ DROP TABLE IF EXISTS lock8, stage6, stage7;
/* G */ DROP TABLE IF EXISTS stage1 SYNC;
/* G */ DROP TABLE IF EXISTS owner0;

-- ======== reads
-- 1: SELECT version(), timezone(), queryID(), toJSONString(groupArray(arrayConcat([name, value, toString(readonly), ifNull(min, ''), ifNull(max, '')], COLUMNS('^disallowed_values$')))), ifNull((SELECT toJSONString(mapFromArrays(groupArray(name), groupArray(engine))) FROM system.databases WHERE engine IN ('Replicated', 'Shared')), '{}') FROM system.settings WHERE name IN (…)
-- 2: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name = ? UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table = ?
-- 3: SELECT cluster, toString(shard_num), toString(shard_weight), host_name, toString(port), toString(internal_replication), if(is_local, toString(serverUUID()), '') FROM system.clusters ORDER BY cluster, shard_num, replica_num
-- 4: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_')

-- ======== settings
-- A: additional_result_filter= additional_table_filters={} insert_deduplication_token=<id> limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 use_query_cache=0
-- B: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- C: allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- D: additional_result_filter= additional_table_filters={} apply_deleted_mask=1 async_insert=0 deduplicate_blocks_in_dependent_materialized_views=1 deduplicate_insert=enable distinct_overflow_mode=throw distributed_foreground_insert=1 do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 input_format_native_allow_types_conversion=0 input_format_native_decode_types_in_binary_format=0 input_format_null_as_default=0 input_format_skip_unknown_fields=0 insert_deduplicate=1 insert_deduplication_token=<id> insert_shard_id=0 join_overflow_mode=throw limit=0 low_cardinality_allow_in_native_format=1 materialized_views_ignore_errors=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0 wait_for_async_insert=1
-- E: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
-- F: output_format_native_encode_types_in_binary_format=0
-- G: max_partition_size_to_drop=0 max_table_size_to_drop=0 output_format_native_encode_types_in_binary_format=0
