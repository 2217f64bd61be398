package transport

import "strconv"

type Settings map[string]string

// StatementFlags describes what a statement does, and so selects the settings that are sent with it.
type StatementFlags uint64

// Each comment describes a statement that has the flag.
const (
	anyStatement          StatementFlags = 1 << iota
	serverInfo                           // needs the settings that are sent before the profile is known
	readsSystem                          // selects from the system tables
	readsTable                           // selects from a table with rows
	Insert                               // sends a block
	TriggersViews                        // inserts rows that reach materialized views
	ViaDistributed                       // inserts through a Distributed table
	KeepsDuplicateKeys                   // leaves a block's duplicate keys to FINAL and merges
	ParsesJSON                           // inserts or casts text into a JSON column
	AllowsWideningCast                   // lets the server cast a block whose columns were widened
	SinglePartition                      // must fail if its block has rows of several partitions
	Create                               // creates a table
	copyTable                            // creates a table with another table's definition
	Alter                                // changes columns
	Drop                                 // drops tables or partitions
	Replace                              // replaces a partition
	ReplaceNonEmpty                      // replaces a partition, and must fail if the source has no rows
	mutation                             // is an ALTER … UPDATE
	Mask                                 // is a lightweight delete
	InsertSelect                         // is an INSERT SELECT or a CREATE AS SELECT
	PreservesOrder                       // is an INSERT SELECT that must keep the row order
	modeSQL                              // contains the SQL of a mode
	ReadsMaskedRows                      // also reads the rows that a lightweight delete hides
	readsPartPosition                    // reads _part or _part_offset
	castsValues                          // checks or casts the values of a caller's query
	userSQL                              // contains a caller's query
	JoinsArrays                          // has a caller's query with ARRAY JOIN
	AcrossShards                         // may read Distributed tables of several shards
	GlobalWith                           // has subqueries that read a name from the sink's WITH clause
	LocalReplica                         // must read the replica that it is sent to
	JSONText                             // prints JSON
	resendableInsert                     // is an INSERT SELECT that may be resent under its token
	cancelsQuery                         // stops the statement that has its query id
	Describes                            // lists a query's columns
	ReplicatedDDL                        // may be written to a database's DDL log
	SyncedReplica                        // goes to a replica that the sink syncs itself
	SequentialConsistency                // reads a shared table, and must see what any replica has stored
	FailsOver                            // is retried on another replica if this one has lost Keeper
	AllReplicas                          // reads the system tables of every replica

	SystemQuery   = serverInfo | readsSystem
	TableScan     = SystemQuery | readsTable
	ModeQuery     = TableScan | modeSQL
	CastQuery     = ModeQuery | castsValues
	UserQuery     = TableScan | userSQL
	OrderedInsert = TableScan | InsertSelect | PreservesOrder | TriggersViews | ViaDistributed | resendableInsert
)

// MaxOrderedInsertRows is the maximum number of rows that an OrderedInsert may select.
const MaxOrderedInsertRows = 250_000

// precedence decides whether the sink's value of a setting overrides the DSN and a locked profile.
type precedence int

const (
	pinned    precedence = iota // a guarantee depends on the value; another value in the DSN or a locked profile is an error
	fixed                       // the semantics of the sink's SQL depend on the value; it overrides the DSN, and a locked profile is an error
	preferred                   // overrides the DSN, but not a locked profile
	suggested                   // removes a limit that would fail valid work; overrides neither
)

// settingGroup holds the settings that statements need for one reason.
type settingGroup struct {
	requiredBy  StatementFlags // a statement with any of these flags gets the values
	preferredBy StatementFlags // a statement with any of these flags gets the values as preferred
	precedence  precedence
	reason      string
	values      Settings
}

// jsonSettings stop the server from inferring dates from text, and from unifying the types of an array's values or a path's rows.
var jsonSettings = Settings{
	"input_format_try_infer_dates": "0", "input_format_try_infer_datetimes": "0", "input_format_json_try_infer_numbers_from_strings": "0",
	"input_format_json_read_bools_as_numbers": "0", "input_format_json_read_bools_as_strings": "0", "input_format_json_read_numbers_as_strings": "0",
	"input_format_json_infer_array_of_dynamic_from_array_of_different_types": "1", "input_format_null_as_default": "0",
	"type_json_skip_invalid_typed_paths": "0", "type_json_skip_duplicated_paths": "0", "date_time_input_format": "best_effort",
}

// settingGroups has every setting that the sink sends with a constant value. A later group overrides an earlier group.
// An insert also gets the settings of a read, since it may run a materialized view that the sink has not seen.
// A server gets only the settings that it supports, except those of serverInfo, which are sent before that is known.
var settingGroups = []settingGroup{
	{serverInfo, Insert, pinned, "a read must return its whole and current result", Settings{
		"limit": "0", "offset": "0", "additional_table_filters": "{}", "additional_result_filter": "", "use_query_cache": "0",
	}},
	{anyStatement, 0, pinned, "the sink must be able to parse the result", Settings{"output_format_native_encode_types_in_binary_format": "0"}},
	{readsSystem | TriggersViews, Insert, pinned, "a read must see every row", Settings{
		"read_overflow_mode": "throw", "result_overflow_mode": "throw", "timeout_overflow_mode": "throw", "set_overflow_mode": "throw",
		"group_by_overflow_mode": "throw", "sort_overflow_mode": "throw", "distinct_overflow_mode": "throw",
		"empty_result_for_aggregation_by_empty_set": "0",
	}},
	{readsSystem, 0, preferred, "", Settings{
		"aggregate_functions_null_for_empty": "0", "show_table_uuid_in_table_create_query_if_not_nil": "0",
		"show_create_query_identifier_quoting_rule": "when_necessary", "show_create_query_identifier_quoting_style": "Backticks",
	}},
	{readsTable | TriggersViews, Insert, pinned, "a read must see every row", Settings{
		"final": "0", "apply_deleted_mask": "1", "do_not_merge_across_partitions_select_final": "0", "skip_unavailable_shards": "0",
		"read_overflow_mode_leaf": "throw", "join_overflow_mode": "throw", "transfer_overflow_mode": "throw",
	}},
	{readsTable, Insert, fixed, "a read must see every row", Settings{"timeout_overflow_mode_leaf": "throw"}},
	{modeSQL | userSQL, readsTable, fixed, "a read must see every update", Settings{"apply_patch_parts": "1"}},
	{readsTable, 0, suggested, "", Settings{"force_primary_key": "0", "force_index_by_date": "0", "force_optimize_projection": "0"}},

	{Insert | ViaDistributed | InsertSelect, 0, pinned, "an acknowledged insert must be stored", Settings{"async_insert": "0", "wait_for_async_insert": "1"}},
	{Insert, 0, pinned, "a retried insert must be stored once", Settings{"insert_deduplicate": "1", "deduplicate_insert": "enable"}},
	{Insert, 0, pinned, "values must be stored as they were sent", Settings{
		"input_format_native_allow_types_conversion": "0", "input_format_skip_unknown_fields": "0", "input_format_null_as_default": "0",
		"low_cardinality_allow_in_native_format": "1", "input_format_native_decode_types_in_binary_format": "0",
	}},
	{TriggersViews, Insert, pinned, "a row must reach each materialized view, once", Settings{
		"materialized_views_ignore_errors": "0", "deduplicate_blocks_in_dependent_materialized_views": "1",
	}},
	{ViaDistributed, Insert, pinned, "an acknowledged row must be stored on the shard of its key", Settings{
		"distributed_foreground_insert": "1", "insert_shard_id": "0", "skip_unavailable_shards": "0",
	}},
	{castsValues, 0, preferred, "", jsonSettings},
	{ParsesJSON, 0, fixed, "a value in a JSON column must keep its type", jsonSettings},
	{KeepsDuplicateKeys, 0, suggested, "", Settings{"optimize_on_insert": "0"}},
	{AllowsWideningCast, 0, fixed, "another writer has widened a column", Settings{"input_format_native_allow_types_conversion": "1"}},
	{Insert | InsertSelect, 0, suggested, "", Settings{"max_partitions_per_insert_block": "0"}},
	{SinglePartition, 0, fixed, "a block that may be stored in part must not be stored again", Settings{
		"max_partitions_per_insert_block": "1", "throw_on_max_partitions_per_insert_block": "1",
	}},

	{Create | Alter, 0, pinned, "a column must get the type that is stated", Settings{"data_type_default_nullable": "0"}},
	{Create | Alter | InsertSelect | userSQL, 0, suggested, "", Settings{
		"allow_suspicious_low_cardinality_types": "1", "allow_suspicious_fixed_string_types": "1", "enable_time_time64_type": "1",
		"allow_experimental_nullable_tuple_type": "1", "allow_suspicious_variant_types": "1",
	}},
	{Create | Alter, 0, preferred, "", Settings{"flatten_nested": "0"}},
	{copyTable, 0, preferred, "", Settings{ // the source table may have been created with these
		"allow_suspicious_codecs": "1", "allow_experimental_codecs": "1", "allow_suspicious_indices": "1",
		"allow_suspicious_ttl_expressions": "1", "allow_suspicious_primary_key": "1",
	}},
	{Alter, 0, pinned, "a statement must be finished when it returns", Settings{"alter_sync": "1"}},
	{mutation, 0, fixed, "a statement must be finished when it returns", Settings{"mutations_sync": "1"}},
	{ReplicatedDDL, 0, preferred, "", Settings{"distributed_ddl_output_mode": "none_only_active", "database_shared_drop_table_delay_seconds": "0"}},
	{ReplicatedDDL, 0, preferred, "", Settings{"database_atomic_wait_for_drop_and_detach_synchronously": "0"}}, // see ReplicationMode.AllowsSyncDrop
	// An ALTER holds its table while it waits for the DDL queue. A replica that recovers its database may wait for that table.
	{ReplicatedDDL, 0, suggested, "", Settings{"database_replicated_initial_query_timeout_sec": "20"}},
	{SyncedReplica, 0, fixed, "a replica must show all its parts, and all changes of the run", Settings{"select_sequential_consistency": "0", "alter_sync": "1"}},
	{SequentialConsistency, 0, fixed, "a read must see what any replica has stored", Settings{"select_sequential_consistency": "1"}},
	{FailsOver, 0, suggested, "", Settings{"insert_keeper_max_retries": "3"}}, // the default retries outlast the sink's
	{AllReplicas, 0, fixed, "a replica that is down must not stop the others", Settings{"skip_unavailable_shards": "1"}},
	{Drop | Replace | ReplaceNonEmpty, 0, preferred, "", Settings{"max_table_size_to_drop": "0", "max_partition_size_to_drop": "0"}},
	{Replace, 0, fixed, "a rewrite can empty a partition", Settings{"allow_replace_partition_from_empty_source": "1"}},
	{ReplaceNonEmpty, 0, preferred, "", Settings{"allow_replace_partition_from_empty_source": "0"}},
	{Mask, 0, fixed, "a mask must be in its part when the statement returns", Settings{
		"enable_lightweight_delete": "1", "lightweight_deletes_sync": "1", "lightweight_delete_mode": "alter_update",
	}},

	// An INSERT SELECT has a unique token, so that equal blocks are kept even where these settings are locked.
	{InsertSelect, 0, preferred, "", Settings{
		"insert_deduplicate": "0", "deduplicate_insert": "disable", "deduplicate_insert_select": "disable",
		"optimize_on_insert": "0", "insert_null_as_default": "0",
	}},
	{resendableInsert, 0, fixed, "a resent block must be the same single chunk, and be stored once", Settings{
		"insert_deduplicate": "1", "deduplicate_insert": "enable", "deduplicate_insert_select": "enable_even_for_bad_queries",
		"max_threads": "1", "max_block_size": strconv.Itoa(MaxOrderedInsertRows), "optimize_read_in_order": "0", "enable_parallel_replicas": "0",
		"max_bytes_before_external_sort": "0", "max_bytes_ratio_before_external_sort": "0", "insert_allow_materialized_columns": "1",
	}},
	{PreservesOrder, 0, fixed, "the last row of a key must be stored last", Settings{"max_insert_threads": "1"}},
	{modeSQL, 0, fixed, "a mode's SQL must have the same semantics for every user", Settings{
		"enable_analyzer": "1", "aggregate_functions_null_for_empty": "0", "join_use_nulls": "0", "join_default_strictness": "ALL", "transform_null_in": "0", "cast_keep_nullable": "0",
		"insert_allow_materialized_columns": "1", "enable_parallel_replicas": "0",
	}},
	{modeSQL, 0, preferred, "", Settings{"force_primary_key": "0", "force_index_by_date": "0", "force_optimize_projection": "0"}},
	{ReadsMaskedRows, 0, fixed, "a rewrite must count the rows that the parts hold", Settings{"apply_deleted_mask": "0", "optimize_use_projections": "0"}},
	// A projection has separate part names and offsets. A profile that locks this setting fails for ReadsMaskedRows, which every rewrite needs.
	{readsPartPosition, 0, preferred, "", Settings{"optimize_use_projections": "0"}},
	{castsValues, 0, fixed, "a value must be checked as it will be cast", Settings{
		"precise_float_parsing": "1", "output_format_decimal_trailing_zeros": "0",
		"date_time_input_format": "best_effort", "cast_string_to_date_time_mode": "best_effort",
	}},
	{userSQL, 0, fixed, "a query must have standard SQL semantics", standardSQLSettings},
	{userSQL | Describes, 0, fixed, "the sink must be able to parse the query's columns", Settings{
		"describe_include_subcolumns": "0", "describe_include_virtual_columns": "0", "print_pretty_type_names": "0",
		"use_structure_from_insertion_table_in_table_functions": "0",
	}},
	{JoinsArrays, userSQL, fixed, "each row of an ARRAY JOIN must get a unique row number", Settings{"query_plan_lift_up_array_join": "0"}},
	{AcrossShards, userSQL, fixed, "a query must return the same result on shards as on one server", Settings{
		"distributed_product_mode": "global", "prefer_global_in_and_join": "1", "distributed_group_by_no_merge": "0",
		"optimize_skip_unused_shards": "0", "force_optimize_skip_unused_shards": "0", "parallel_distributed_insert_select": "0",
		"optimize_trivial_view_pushdown_to_distributed": "0",
	}},
	{AcrossShards, 0, fixed, "each shard would evaluate an ANY join separately", Settings{"join_default_strictness": "ALL"}},
	{AcrossShards, 0, fixed, "a shard that is sent a filter would run its subquery on its local tables", Settings{
		"allow_push_predicate_ast_for_distributed_subqueries": "0",
	}},
	{GlobalWith, 0, fixed, "a check must read the candidate", Settings{"enable_global_with_statement": "1"}},
	{LocalReplica, 0, fixed, "a query must read the synced replica", Settings{"prefer_localhost_replica": "1", "enable_parallel_replicas": "0"}},
	{JSONText, 0, fixed, "the sink must be able to parse the result", Settings{
		"output_format_json_quote_64bit_integers": "0", "output_format_json_named_tuples_as_objects": "1",
	}},
	{cancelsQuery, 0, fixed, "a canceled statement must be stopped", Settings{"replace_running_query": "1"}},
}

var standardSQLSettings = Settings{
	"join_use_nulls": "1", "cast_keep_nullable": "1",
	"union_default_mode": "DISTINCT", "except_default_mode": "DISTINCT", "intersect_default_mode": "DISTINCT",
	"date_time_input_format": "best_effort", "cast_string_to_date_time_mode": "best_effort",
}

// The settings whose value depends on the request.
const (
	tokenSetting            = "insert_deduplication_token"
	progressSetting         = "send_progress_in_http_headers"
	progressIntervalSetting = "http_headers_progress_interval_ms"
)

var statementSizeSettings = []string{"max_query_size", "max_ast_elements", "max_expanded_ast_elements"}

// stricterValues are accepted in place of the sink's values, because they wait for all replicas.
var stricterValues = Settings{"alter_sync": "2", "mutations_sync": "2", "lightweight_deletes_sync": "2"}

// activeReplicas is the value of alter_sync and mutations_sync that waits for the active replicas. Without waitsForActive, it does not wait.
const activeReplicas = "3"
