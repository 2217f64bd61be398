-- ======== Materialize, a new table
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT name FROM system.databases WHERE name = 'db';
/* C */ DESCRIBE TABLE ( SELECT 1 AS id );
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* B */ <read 4: system.clusters>;
/* D */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage1 (id UInt8) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* E */ CREATE TABLE IF NOT EXISTS stage2 AS stage1;
/* F */ INSERT INTO stage2 (id) SELECT id FROM ( SELECT 1 AS id ) WHERE NOT throwIf([toTypeName(id)] != ['UInt8'], 'a value of the query needs a closer look');
/* G */ SELECT toString(count()) FROM stage2;
/* G */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS lock3 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* H */ RENAME TABLE stage2 TO t;
/* I */ DROP TABLE IF EXISTS lock3;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== Materialize, an existing table
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT name FROM system.databases WHERE name = 'db';
/* C */ DESCRIBE TABLE ( SELECT 1 AS id );
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* E */ CREATE TABLE IF NOT EXISTS stage2 AS stage1;
/* F */ INSERT INTO stage2 (id) SELECT id FROM ( SELECT 1 AS id ) WHERE NOT throwIf([toTypeName(id)] != ['UInt8'], 'a value of the query needs a closer look');
/* G */ SELECT toString(count()) FROM stage2;
/* G */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS lock3 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* H */ ALTER TABLE t ATTACH PARTITION ALL FROM stage2;
/* I */ DROP TABLE IF EXISTS lock3;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== Clone
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'copy';
/* D */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* B */ <read 3: 't' system.mutations system.parts system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage1 AS t;
/* H */ ALTER TABLE stage1 ATTACH PARTITION ALL FROM t;
/* B */ SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage1';
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* H */ RENAME TABLE stage1 TO copy;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== CreateView
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT name FROM system.databases WHERE name = 'db';
/* C */ DESCRIBE TABLE ( SELECT id FROM t );
/* B */ <read 2: 'v' system.columns system.databases system.tables>;
/* J */ CREATE OR REPLACE VIEW v AS SELECT * FROM ( SELECT id FROM t ) SETTINGS cast_keep_nullable = '1', cast_string_to_date_time_mode = 'best_effort', date_time_input_format = 'best_effort', except_default_mode = 'DISTINCT', intersect_default_mode = 'DISTINCT', join_use_nulls = '1', union_default_mode = 'DISTINCT';

-- ======== Cursor
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 2: 't' system.columns system.databases system.tables>;
/* G */ SELECT toString(highest), toString(0) FROM (SELECT CAST(assumeNotNull(max(t.id)), 'UInt8') AS highest FROM t AS t HAVING count(t.id) > 0);
/* B */ <read 6: system.tables>;

-- ======== Materialize with a check
/* A */ <read 1: system.databases system.settings>;
/* B */ SELECT name FROM system.databases WHERE name = 'db';
/* C */ DESCRIBE TABLE ( SELECT 1 AS id );
/* B */ <read 7: system.columns system.databases system.tables>;
/* B */ <read 8: system.mutations system.parts system.tables>;
/* B */ SELECT left(formatQuery('SELECT 1 FROM (\nSELECT id FROM candidate WHERE id <= 0\n)'), 0);
/* B */ <read 4: system.clusters>;
/* D */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* D */ CREATE TABLE IF NOT EXISTS stage1 (id UInt8) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* E */ CREATE TABLE IF NOT EXISTS stage2 AS stage1;
/* F */ INSERT INTO stage2 (id) SELECT id FROM ( SELECT 1 AS id ) WHERE NOT throwIf([toTypeName(id)] != ['UInt8'], 'a value of the query needs a closer look');
/* G */ SELECT toString(count()) FROM stage2;
/* G */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 7: system.columns system.databases system.tables>;
/* B */ <read 8: system.mutations system.parts system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage3 AS stage2 SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0;
/* I */ ALTER TABLE stage3 ATTACH PARTITION ALL FROM stage2;
/* K */ SELECT toString(count()) FROM (WITH candidate AS (SELECT id FROM stage3) SELECT * FROM ( SELECT id FROM candidate WHERE id <= 0 ));
/* D */ CREATE TABLE IF NOT EXISTS lock4 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["checked"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* H */ RENAME TABLE stage2 TO checked;
/* I */ DROP TABLE IF EXISTS lock4;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage3 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== Delete
/* A */ <read 1: system.databases system.settings>;
/* B */ <read 7: system.columns system.databases system.tables>;
/* B */ <read 7: system.columns system.databases system.tables>;
/* B */ <read 8: system.mutations system.parts system.tables>;
/* B */ SELECT '' FROM system.processes WHERE 0 UNION ALL SELECT '' FROM system.detached_parts WHERE 0;
/* D */ CREATE TABLE IF NOT EXISTS owner0 (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}';
/* B */ <read 5: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage1 AS checked;
/* D */ CREATE TABLE IF NOT EXISTS stage2 (id UInt8, __chsink_sequence UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000;
/* D */ CREATE TABLE IF NOT EXISTS stage3 (probe UInt8) ENGINE = Memory COMMENT '';
/* D */ CREATE TABLE IF NOT EXISTS stage4 (probe UInt8) ENGINE = Memory COMMENT '';
/* H */ EXCHANGE TABLES stage3 AND stage4;
/* G */ SELECT toString(count()), ifNull((SELECT toString(uuid) FROM system.tables WHERE database = 'db' AND name = 'stage2'), '') FROM stage2;
/* B */ <read 7: system.columns system.databases system.tables>;
/* B */ <read 8: system.mutations system.parts system.tables>;
/* L */ SELECT toString(count()) FROM checked;
/* E */ CREATE TABLE IF NOT EXISTS stage5 AS stage1 SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0;
/* B */ <read 9: system.tables>;
/* E */ CREATE TABLE IF NOT EXISTS stage6 AS stage1 SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0;
/* E */ CREATE TABLE IF NOT EXISTS stage7 AS stage1;
/* E */ CREATE TABLE IF NOT EXISTS stage8 AS stage1;
/* I */ ALTER TABLE stage6 ATTACH PARTITION ID 'all' FROM checked;
/* D */ CREATE TABLE IF NOT EXISTS stage9 (part LowCardinality(String), place UInt64) ENGINE = MergeTree ORDER BY tuple();
/* M */ INSERT INTO stage9 (part, place) SELECT _part, _part_offset FROM (SELECT id, _partition_id, _part, _part_offset FROM stage6 WHERE _partition_id IN ('all') SETTINGS apply_deleted_mask = 0) AS checked WHERE ( (equals(id, CAST(1, 'UInt8'))) );
/* N */ SELECT CAST(part, 'String'), toString(count()) FROM stage9 GROUP BY part;
/* B */ <read 10: 'stage8' system.parts>;
/* B */ <read 10: 'stage6' system.parts>;
/* O */ SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((0), 0)), toString(ifNull((0), 0)) FROM stage6 WHERE (_part IN ('all_1_1_0') AND bitmapContains((SELECT groupBitmapState(bitShiftLeft(transform(part, ['all_1_1_0'], range(toUInt64(1), 2), toUInt64(0)), 40) + place) FROM stage9), bitShiftLeft(transform(_part, ['all_1_1_0'], range(toUInt64(1), 2), toUInt64(0)), 40) + _part_offset)) GROUP BY _part;
/* P */ INSERT INTO stage7 (id) SELECT id FROM stage6 WHERE _part IN ('all_1_1_0') AND NOT ifNull((_part IN ('all_1_1_0') AND bitmapContains((SELECT groupBitmapState(bitShiftLeft(transform(part, ['all_1_1_0'], range(toUInt64(1), 2), toUInt64(0)), 40) + place) FROM stage9), bitShiftLeft(transform(_part, ['all_1_1_0'], range(toUInt64(1), 2), toUInt64(0)), 40) + _part_offset)), 0);
/* O */ SELECT toString(count()) FROM stage6 WHERE _part IN ('all_1_1_0') AND NOT ifNull((_part IN ('all_1_1_0') AND bitmapContains((SELECT groupBitmapState(bitShiftLeft(transform(part, ['all_1_1_0'], range(toUInt64(1), 2), toUInt64(0)), 40) + place) FROM stage9), bitShiftLeft(transform(_part, ['all_1_1_0'], range(toUInt64(1), 2), toUInt64(0)), 40) + _part_offset)), 0);
/* I */ ALTER TABLE stage5 ATTACH PARTITION ID 'all' FROM stage6;
/* I */ ALTER TABLE stage6 DROP PART 'all_1_1_0', ATTACH PARTITION ALL FROM stage7, ATTACH PARTITION ALL FROM stage8;
/* B */ <read 3: 'stage6' system.mutations system.parts system.tables>;
/* H */ ALTER TABLE stage6 RESET SETTING max_bytes_to_merge_at_max_space_in_pool;
/* D */ CREATE TABLE IF NOT EXISTS lock10 (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["checked"]}';
/* B */ <read 5: system.tables>;
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>';
/* B */ <read 7: system.columns system.databases system.tables>;
/* B */ <read 8: system.mutations system.parts system.tables>;
/* B */ SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE database = 'db' AND table = 'checked';
/* H */ ALTER TABLE owner0 COMMENT COLUMN alive '<id>', MODIFY COMMENT '{"format":4,"lease_seconds":3600,"records":{"checked":{"live":"<uuid1>","candidate":"<uuid2>","baseline":"stage5","before":{"all":{"first_block":1,"version":1,"rows":1}},"exchange":{"definition":"<run>","versions":{}}}}}';
/* B */ <read 11: system.tables>;
/* H */ EXCHANGE TABLES stage6 AND checked;
/* B */ <read 12: 'stage6' system.mutations system.parts system.processes system.tables>;
/* I */ DROP TABLE IF EXISTS lock10, stage3, stage4;
/* I */ DROP TABLE IF EXISTS stage2 SYNC;
/* I */ DROP TABLE IF EXISTS stage1 SYNC;
/* I */ DROP TABLE IF EXISTS stage5 SYNC;
/* I */ DROP TABLE IF EXISTS stage6 SYNC;
/* I */ DROP TABLE IF EXISTS stage7 SYNC;
/* I */ DROP TABLE IF EXISTS stage8 SYNC;
/* I */ DROP TABLE IF EXISTS stage11 SYNC;
/* I */ DROP TABLE IF EXISTS stage9 SYNC;
/* I */ DROP TABLE IF EXISTS owner0;

-- ======== reads
-- 1: SELECT version(), timezone(), queryID(), toJSONString(groupArray(arrayConcat([name, value, toString(readonly), ifNull(min, ''), ifNull(max, '')], COLUMNS('^disallowed_values$')))), ifNull((SELECT toJSONString(mapFromArrays(groupArray(name), groupArray(engine))) FROM system.databases WHERE engine IN ('Replicated', 'Shared')), '{}') FROM system.settings WHERE name IN (…)
-- 2: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name = ? UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table = ?
-- 3: SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)), toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)), toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)'))) FROM system.parts WHERE database = 'db' AND table = ? GROUP BY table, partition_id UNION ALL SELECT table, '', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? GROUP BY table UNION ALL SELECT table, '.', toString(uuid), toString(engine = 'TableProxy' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ?
-- 4: SELECT cluster, toString(shard_num), toString(shard_weight), host_name, toString(port), toString(internal_replication), if(is_local, toString(serverUUID()), '') FROM system.clusters ORDER BY cluster, shard_num, replica_num
-- 5: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_')
-- 6: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, '__chsink_cursor_e3b98a4da31a127d_')
-- 7: SELECT 'database', engine, engine_full, '', '', '', '', '', '', '' FROM system.databases WHERE name = 'db' UNION ALL SELECT 'table', name, toString(uuid), engine, engine_full, create_table_query, toString(dependencies_database), toString(dependencies_table), toString(ifNull(total_rows, 0)), comment FROM system.tables WHERE database = 'db' AND name = 'checked' UNION ALL SELECT toString(position), table, name, type, default_kind, default_expression, compression_codec, comment, '', '' FROM system.columns WHERE database = 'db' AND table = 'checked'
-- 8: SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)), toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)), toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)'))) FROM system.parts WHERE database = 'db' AND table = 'checked' GROUP BY table, partition_id UNION ALL SELECT table, '', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '' FROM system.mutations WHERE database = 'db' AND table = 'checked' GROUP BY table UNION ALL SELECT table, '.', toString(uuid), toString(engine = 'TableProxy' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0), '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = 'checked'
-- 9: SELECT database, name, engine, engine_full, create_table_query FROM system.tables WHERE engine IN ('MaterializedView', 'Buffer', 'Distributed') AND position(create_table_query, 'checked')
-- 10: SELECT name, partition_id, toString(rows), toString(part_type = 'Wide') FROM system.parts WHERE database = 'db' AND table = ? AND active AND rows > 0 ORDER BY partition_id, min_block_number
-- 11: SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), if(engine IN ('Memory', 'TableProxy'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = 'db' AND startsWith(name, 'retained')
-- 12: SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active), toString(data_version), hash_of_all_files FROM system.parts WHERE database = 'db' AND table = ? AND (active OR min_block_number = max_block_number AND max_block_number > -1) UNION ALL SELECT 'mutations', anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id)), '', '', '', '' FROM system.mutations WHERE database = 'db' AND table = ? UNION ALL SELECT 'table', toString(uuid), create_table_query, '', '', '', '', '', '' FROM system.tables WHERE database = 'db' AND table = ? UNION ALL SELECT 'insert', i.1, i.2, i.3, '', '', '', '', '' FROM (SELECT arrayJoin((SELECT groupArray((current_database, left(query, 2000), toString(toInt64(ceil(elapsed * 1e6))))) FROM system.processes WHERE (query_kind LIKE '%Insert%' OR query_kind IN ('Alter', 'Delete', 'Update', 'Drop')))) AS i)

-- ======== settings
-- A: additional_result_filter= additional_table_filters={} insert_deduplication_token=<id> limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 use_query_cache=0
-- B: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 distinct_overflow_mode=throw empty_result_for_aggregation_by_empty_set=0 group_by_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw result_overflow_mode=throw set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 sort_overflow_mode=throw timeout_overflow_mode=throw use_query_cache=0
-- C: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=1 cast_string_to_date_time_mode=best_effort date_time_input_format=best_effort describe_include_subcolumns=0 describe_include_virtual_columns=0 distinct_overflow_mode=throw distributed_group_by_no_merge=0 distributed_product_mode=global do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_time_time64_type=1 except_default_mode=DISTINCT final=0 force_index_by_date=0 force_optimize_projection=0 force_optimize_skip_unused_shards=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 intersect_default_mode=DISTINCT join_overflow_mode=throw join_use_nulls=1 limit=0 offset=0 optimize_skip_unused_shards=0 output_format_native_encode_types_in_binary_format=0 parallel_distributed_insert_select=0 prefer_global_in_and_join=1 print_pretty_type_names=0 query_plan_lift_up_array_join=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw union_default_mode=DISTINCT use_query_cache=0 use_structure_from_insertion_table_in_table_functions=0
-- D: allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- E: allow_experimental_codecs=1 allow_experimental_nullable_tuple_type=1 allow_suspicious_codecs=1 allow_suspicious_fixed_string_types=1 allow_suspicious_indices=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_primary_key=1 allow_suspicious_ttl_expressions=1 allow_suspicious_variant_types=1 data_type_default_nullable=0 enable_time_time64_type=1 flatten_nested=0 output_format_native_encode_types_in_binary_format=0
-- F: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=1 cast_string_to_date_time_mode=best_effort date_time_input_format=best_effort deduplicate_insert=disable deduplicate_insert_select=disable describe_include_subcolumns=0 describe_include_virtual_columns=0 distinct_overflow_mode=throw distributed_group_by_no_merge=0 distributed_product_mode=global do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_time_time64_type=1 except_default_mode=DISTINCT final=0 force_index_by_date=0 force_optimize_projection=0 force_optimize_skip_unused_shards=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 intersect_default_mode=DISTINCT join_overflow_mode=throw join_use_nulls=1 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 optimize_skip_unused_shards=0 output_format_native_encode_types_in_binary_format=0 parallel_distributed_insert_select=0 prefer_global_in_and_join=1 print_pretty_type_names=0 query_plan_lift_up_array_join=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw union_default_mode=DISTINCT use_query_cache=0 use_structure_from_insertion_table_in_table_functions=0 wait_for_async_insert=1
-- G: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 join_overflow_mode=throw limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw use_query_cache=0
-- H: output_format_native_encode_types_in_binary_format=0
-- I: max_partition_size_to_drop=0 max_table_size_to_drop=0 output_format_native_encode_types_in_binary_format=0
-- J: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=1 cast_string_to_date_time_mode=best_effort data_type_default_nullable=0 date_time_input_format=best_effort describe_include_subcolumns=0 describe_include_virtual_columns=0 distinct_overflow_mode=throw distributed_group_by_no_merge=0 distributed_product_mode=global do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_time_time64_type=1 except_default_mode=DISTINCT final=0 flatten_nested=0 force_index_by_date=0 force_optimize_projection=0 force_optimize_skip_unused_shards=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 intersect_default_mode=DISTINCT join_overflow_mode=throw join_use_nulls=1 limit=0 offset=0 optimize_skip_unused_shards=0 output_format_native_encode_types_in_binary_format=0 parallel_distributed_insert_select=0 prefer_global_in_and_join=1 print_pretty_type_names=0 query_plan_lift_up_array_join=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw union_default_mode=DISTINCT use_query_cache=0 use_structure_from_insertion_table_in_table_functions=0
-- K: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=1 cast_string_to_date_time_mode=best_effort date_time_input_format=best_effort describe_include_subcolumns=0 describe_include_virtual_columns=0 distinct_overflow_mode=throw distributed_group_by_no_merge=0 distributed_product_mode=global do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_global_with_statement=1 enable_time_time64_type=1 except_default_mode=DISTINCT final=0 force_index_by_date=0 force_optimize_projection=0 force_optimize_skip_unused_shards=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 intersect_default_mode=DISTINCT join_overflow_mode=throw join_use_nulls=1 limit=0 offset=0 optimize_skip_unused_shards=0 output_format_native_encode_types_in_binary_format=0 parallel_distributed_insert_select=0 prefer_global_in_and_join=1 print_pretty_type_names=0 query_plan_lift_up_array_join=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw union_default_mode=DISTINCT use_query_cache=0 use_structure_from_insertion_table_in_table_functions=0
-- L: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=0 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- M: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=1 cast_string_to_date_time_mode=best_effort date_time_input_format=best_effort deduplicate_insert=disable deduplicate_insert_select=disable describe_include_subcolumns=0 describe_include_virtual_columns=0 distinct_overflow_mode=throw distributed_group_by_no_merge=0 distributed_product_mode=global do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 except_default_mode=DISTINCT final=0 force_index_by_date=0 force_optimize_projection=0 force_optimize_skip_unused_shards=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 intersect_default_mode=DISTINCT join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=1 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 optimize_skip_unused_shards=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 parallel_distributed_insert_select=0 prefer_global_in_and_join=1 print_pretty_type_names=0 query_plan_lift_up_array_join=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 union_default_mode=DISTINCT use_query_cache=0 use_structure_from_insertion_table_in_table_functions=0 wait_for_async_insert=1
-- N: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- O: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 apply_deleted_mask=1 apply_patch_parts=1 cast_keep_nullable=0 distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 offset=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0
-- P: additional_result_filter= additional_table_filters={} aggregate_functions_null_for_empty=0 allow_experimental_nullable_tuple_type=1 allow_suspicious_fixed_string_types=1 allow_suspicious_low_cardinality_types=1 allow_suspicious_variant_types=1 apply_deleted_mask=1 apply_patch_parts=1 async_insert=0 cast_keep_nullable=0 deduplicate_insert=disable deduplicate_insert_select=disable distinct_overflow_mode=throw do_not_merge_across_partitions_select_final=0 empty_result_for_aggregation_by_empty_set=0 enable_analyzer=1 enable_parallel_replicas=0 enable_time_time64_type=1 final=0 force_index_by_date=0 force_optimize_projection=0 force_primary_key=0 group_by_overflow_mode=throw http_headers_progress_interval_ms=20000 insert_allow_materialized_columns=1 insert_deduplicate=0 insert_deduplication_token=<id> insert_null_as_default=0 join_default_strictness=ALL join_overflow_mode=throw join_use_nulls=0 limit=0 max_partitions_per_insert_block=0 offset=0 optimize_on_insert=0 optimize_use_projections=0 output_format_native_encode_types_in_binary_format=0 read_overflow_mode=throw read_overflow_mode_leaf=throw result_overflow_mode=throw send_progress_in_http_headers=1 set_overflow_mode=throw show_create_query_identifier_quoting_rule=when_necessary show_create_query_identifier_quoting_style=Backticks show_table_uuid_in_table_create_query_if_not_nil=0 skip_unavailable_shards=0 sort_overflow_mode=throw timeout_overflow_mode=throw timeout_overflow_mode_leaf=throw transfer_overflow_mode=throw transform_null_in=0 use_query_cache=0 use_statistics=0 wait_for_async_insert=1
