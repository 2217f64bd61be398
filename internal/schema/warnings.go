package schema

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
)

// ListIgnoredFieldWarnings returns a warning for each field that has no writable column in columns, or that contains an empty struct.
func ListIgnoredFieldWarnings(d *Declaration, columns ddl.Columns) (warnings []report.Warning) {
	byName, byFoldedName := columns.IndexByName(), indexByFoldedName(d.listUndeclaredColumns(columns))
	for _, f := range d.Fields {
		column, exists := byName[f.Name]
		if caseVariant, hasVariant := byFoldedName[foldCase(f.Name)]; hasVariant && !exists {
			warnings = append(warnings, report.Warnf(report.WarnFieldIgnored, f.Name, "field %q is not written: %s", f.Name, report.Public(formatCaseMismatch(f.Name, caseVariant))))
		} else if !exists || column.IsComputed() {
			warnings = append(warnings, report.Warnf(report.WarnFieldIgnored, f.Name, "field %q is not written: the table has no writable column of that name", f.Name))
		}
	}
	return append(warnings, ListEmptyStructWarnings(d.Schema)...)
}

// ListEmptyStructWarnings returns a warning for each field of schema that is or contains a struct without members.
func ListEmptyStructWarnings(schema *arrow.Schema) (warnings []report.Warning) {
	for _, f := range schema.Fields() {
		if path, found := findEmptyStruct(f); found {
			warnings = append(warnings, report.Warnf(report.WarnFieldIgnored, f.Name, "%q is a struct without members, so no value is stored for it; "+
				"if reflection derived it from a Go type such as time.Time, use an Arrow type that holds the value, such as a timestamp", report.Public(path)))
		}
	}
	return warnings
}

func findEmptyStruct(f arrow.Field) (path string, found bool) {
	nested, ok := UnwrapType(f.Type).(arrow.NestedType)
	if !ok {
		return "", false
	}
	for _, member := range nested.Fields() {
		if path, found := findEmptyStruct(member); found {
			return f.Name + "." + path, true
		}
	}
	return f.Name, nested.ID() == arrow.STRUCT && nested.NumFields() == 0
}

// ListRejectedRowWarnings returns a warning for rowCount rejected rows, if the run deletes the stored rows that they would have replaced.
func (d *Declaration) ListRejectedRowWarnings(rowCount int) []report.Warning {
	if d.KeepsStoredRows() && !d.Traits.DeletesGroups {
		return nil
	}
	return []report.Warning{{Code: report.WarnRejectedMissing, Count: int64(rowCount),
		Message: "rows were rejected in a run that deletes stored rows, so the table may lose the rows that they would have replaced; " +
			"correct the rows and repeat the run, or return an error from OnReject"}}
}

var changeWarnings = map[convert.ValueChange]report.Warning{
	convert.Clamped:       {Code: report.WarnClamped, Message: "values out of range were stored as the nearest value in range"},
	convert.Nulled:        {Code: report.WarnNulled, Message: "values out of range were stored as NULL"},
	convert.Rounded:       {Code: report.WarnRounded, Message: "values with more precision than the column were rounded"},
	convert.NullContainer: {Code: report.WarnNullContainer, Message: "null lists and maps were stored empty, and null structs with NULL members"},
	convert.DottedKeys:    {Code: report.WarnDottedKeys, Message: "JSON values had keys with dots, which were stored as nested objects"},
	convert.LeadingZeros:  {Code: report.WarnLeadingZeros, Message: "text with leading zeros was stored as a number; only a String column keeps the zeros"},
	convert.UnparsableDate: {Code: report.WarnDistantDate, Message: "dates before 1900 or after 2299 were stored exactly, but ClickHouse clamps such a date " +
		"in a query to that range; to match such a date, write it as toDate32(toDateTime64('9999-12-31', 0, 'UTC'))"},
}

// NewChangeWarning returns the warning for the values of one column that the encoder clamped, rounded or otherwise changed.
func NewChangeWarning(count convert.ChangeCount) report.Warning {
	w := changeWarnings[count.Change]
	w = report.Warnf(w.Code, count.Column, "column %q: %s", count.Column, report.Public(w.Message))
	w.Count = int64(count.ValueCount)
	return w
}
