package schema

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
)

// queryColumnType is a placeholder Arrow type that wraps the ClickHouse type of a query's result column.
type queryColumnType struct {
	arrow.NullType
	columnType chtype.Type
}

func (t *queryColumnType) String() string { return t.columnType.String() }

// WithQueryColumns returns t with a query as its source. If t.Schema is nil, the schema is derived from columns.
func (t Table) WithQueryColumns(columns ddl.Columns) Table {
	t.QueryColumns = columns
	if t.Schema == nil {
		fields := make([]arrow.Field, len(columns))
		for i, c := range columns {
			fields[i] = arrow.Field{Name: c.Name, Type: &queryColumnType{columnType: c.Type}, Nullable: c.Type.IsNullable()}
		}
		t.Schema = arrow.NewSchema(fields, nil)
	}
	return t
}

func (d *Declaration) validateQueryColumns(problems *report.Problems) {
	if d.OnReject != nil {
		problems.Addf("OnReject does not apply to Materialize, whose rows never leave the server; filter out the invalid rows in the query")
	}
	for _, c := range d.QueryColumns {
		if _, ok := d.FindField(c.Name); !ok {
			problems.Addf("the query has the column %q, which Schema lacks; add the field, or leave Schema nil", c.Name)
		}
	}
	queryColumns := d.QueryColumns.IndexByName()
	for _, f := range d.Fields {
		if _, ok := queryColumns[f.Name]; !ok {
			problems.Addf("Schema has the field %q, which the query lacks; select it, or leave Schema nil", f.Name)
		}
		if f.Encoding != "" {
			problems.Addf("Columns[%q].Encoding does not apply to a query; decode in the query, with unhex or base64Decode", f.Name)
		}
	}
}

// mapColumnType extends convert.MapColumnType to queryColumnType.
func mapColumnType(f arrow.Field) (chtype.Type, error) {
	placeholder, ok := f.Type.(*queryColumnType)
	switch {
	case !ok:
		return convert.MapColumnType(f)
	case f.Nullable:
		return placeholder.columnType, nil
	}
	return placeholder.columnType.WithoutNullable(), nil
}
