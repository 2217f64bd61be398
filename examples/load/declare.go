package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink"
)

// declareTable returns the table declaration for the rows of reader. CSV has no types and JSON has few, so both use the column types
// of the live table. Otherwise Replace would rebuild the columns as text, and a version or window column would have the wrong type.
func declareTable(ctx context.Context, opts options, name string, reader array.RecordReader) (chsink.Table, error) {
	table := opts.table
	table.Name, table.Columns = name, maps.Clone(table.Columns)
	csvInput, isCSV := reader.(*csvReader)
	jsonInput, isJSON := reader.(*jsonReader)
	if !isCSV && !isJSON && len(opts.columnFlags) == 0 {
		table.Schema = reader.Schema()
		return table, nil
	}
	liveTypes, keyTypes, flagTypes, err := readColumnTypes(ctx, opts, name)
	if err != nil {
		return table, err
	}
	flagColumns := slices.Concat(table.PrimaryKey, slices.Sorted(maps.Keys(table.Columns)))
	switch {
	case isCSV:
		err = matchHeader(csvInput, liveTypes, flagColumns)
	case isJSON:
		err = jsonInput.openReader(selectJSONColumnTypes(table, liveTypes, flagTypes, slices.AppendSeq(flagColumns, maps.Keys(keyTypes))))
	}
	if err != nil {
		return table, err
	}
	table.Schema = reader.Schema()
	replace, isReplace := table.Mode.(chsink.Replace)
	rebuildsTable := isReplace && !replace.KeepLayout
	for i, field := range table.Schema.Fields() {
		column := table.Columns[field.Name]
		requiresValue := column.NotNull || slices.Contains(table.PrimaryKey, field.Name)
		liveType, exists := liveTypes[field.Name]
		declaredType, hasFlag := flagTypes[field.Name]
		switch {
		case hasFlag && exists && declaredType.removeNullable() != liveType.removeNullable() && !rebuildsTable && !hasWideningPolicy(table):
			return table, fmt.Errorf("-column makes %q %s, but table %q has it as %s: omit the flag, alter the table, or rebuild the table with -mode replace",
				field.Name, declaredType, name, liveType)
		case hasFlag:
		case isCSV:
			declaredType = cmp.Or(liveType, "Nullable(String)")
		case !isJSON || !exists:
			continue
		case liveType.isContainer() && !rebuildsTable && !hasWideningPolicy(table): // the live type is kept, and the sink may add Tuple members
			continue
		case jsonInput.columnTypes[field.Name] == "" && field.Metadata.FindKey("records.only_nulls") < 0:
			continue
		default:
			declaredType = liveType
		}
		if requiresValue && !hasFlag {
			declaredType = declaredType.removeNullable()
		}
		column.Type = cmp.Or(opts.columnFlags[field.Name], string(declaredType))
		// NotNull prevents the sink from making a plain column Nullable for one empty field.
		column.NotNull = column.NotNull || !declaredType.isNullable() && !declaredType.isVariant() && (!isJSON || !declaredType.isContainer())
		table.Columns[field.Name] = column
		if isCSV {
			csvInput.columnTypes[i] = declaredType
		}
	}
	return table, nil
}

func hasWideningPolicy(table chsink.Table) bool {
	return table.OnSchemaChange == chsink.WidenColumns || table.OnSchemaChange == chsink.SyncColumns
}

// selectJSONColumnTypes returns the column types that JSON input is read into. Under a widening policy it omits the integer, float and
// Bool columns that are not in pinned or flagTypes, so that their types are inferred from the sample.
func selectJSONColumnTypes(table chsink.Table, liveTypes, flagTypes map[string]columnType, pinned []string) map[string]columnType {
	types := maps.Clone(liveTypes)
	maps.DeleteFunc(types, func(name string, t columnType) bool {
		inferable := t.isInteger() || strings.HasPrefix(t.stripWrappers(), "Float") || t.stripWrappers() == "Bool"
		return inferable && hasWideningPolicy(table) && !slices.Contains(pinned, name)
	})
	maps.Copy(types, flagTypes)
	return types
}

// readColumnTypes returns the column types of table (none if it does not exist) and the canonical types of the -column flags.
// Under a widening policy, keyTypes has the columns of the sorting and partition keys, whose types cannot change.
func readColumnTypes(ctx context.Context, opts options, table string) (liveTypes, keyTypes, flagTypes map[string]columnType, err error) {
	db, database, err := openDatabase(opts.dsn)
	if err != nil {
		return nil, nil, nil, err
	}
	defer func() { _ = db.Close() }()
	from, args := "system.columns", []any{database, table}
	if opts.cluster != "" { // the DSN's host need not be one of the nodes
		from, args = "cluster(?, system.columns)", []any{opts.cluster, database, table}
	}
	columnsQuery := "SELECT name, type FROM " + from + " WHERE database = ? AND table = ?"
	if liveTypes, err = queryTypes(ctx, db, columnsQuery, args...); err != nil {
		return nil, nil, nil, fmt.Errorf("read the columns of table %q: %w", table, err)
	}
	if hasWideningPolicy(opts.table) {
		if keyTypes, err = queryTypes(ctx, db, columnsQuery+" AND (is_in_sorting_key OR is_in_partition_key)", args...); err != nil {
			return nil, nil, nil, fmt.Errorf("read the keys of table %q: %w", table, err)
		}
	}
	flagTypes = map[string]columnType{}
	for name, typeText := range opts.columnFlags {
		if flagTypes[name], err = canonicalizeType(ctx, db, typeText); err != nil {
			return nil, nil, nil, fmt.Errorf("-column %q: %w", name+":"+typeText, err)
		}
	}
	return liveTypes, keyTypes, flagTypes, nil
}
