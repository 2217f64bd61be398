package main

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chsink/chsink"
)

const maxDecimalDigits = 76

// arrowTypes maps the OIDs of the types that are decoded to their Arrow types. Any other type is read as PostgreSQL's text.
var arrowTypes = map[uint32]arrow.DataType{
	pgtype.BoolOID:        arrow.FixedWidthTypes.Boolean,
	pgtype.Int2OID:        arrow.PrimitiveTypes.Int16,
	pgtype.Int4OID:        arrow.PrimitiveTypes.Int32,
	pgtype.Int8OID:        arrow.PrimitiveTypes.Int64,
	pgtype.Float4OID:      arrow.PrimitiveTypes.Float32,
	pgtype.Float8OID:      arrow.PrimitiveTypes.Float64,
	pgtype.ByteaOID:       arrow.BinaryTypes.Binary,
	pgtype.DateOID:        arrow.FixedWidthTypes.Date32,
	pgtype.TimestampOID:   &arrow.TimestampType{Unit: arrow.Microsecond},
	pgtype.TimestamptzOID: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
}

// unloggedColumnCondition is the SQL condition for a column that no publication can include: a virtual generated column, or before
// PostgreSQL 18 any generated column.
const unloggedColumnCondition = `(attgenerated = 'v' OR attgenerated = 's' AND current_setting('server_version_num')::int < 180000)`

const columnsQuery = `SELECT attname, atttypid, atttypmod, format_type(atttypid, atttypmod), a.xmin::text, attnotnull,
	coalesce(attnum = ANY (conkey), false), ` + unloggedColumnCondition + `, attgenerated = 'v', atthasmissing
FROM pg_attribute a LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

// column is the catalog entry of a PostgreSQL column. Its JSON names are stored in the stream's position and beside the cursor.
type column struct {
	Name              string
	TypeOID           uint32 `json:"OID"`
	TypeModifier      int32  `json:"Modifier"`
	Type              string
	Version           string // changes with every ALTER COLUMN
	NotNull           bool
	IsKey             bool `json:"Key"`
	Unlogged, Virtual bool `json:"-"`
	Backfilled        bool // the rows that are older than the column have its default
}

func quoteIdentifier(name string) string { return pgx.Identifier{name}.Sanitize() }

func readColumns(ctx context.Context, pg *pgx.Conn, name string) ([]column, error) {
	rows, _ := pg.Query(ctx, columnsQuery, quoteIdentifier(name)) // CollectRows returns the error
	columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[column])
	if err != nil {
		return nil, fmt.Errorf("read the columns of %s: %w", quoteIdentifier(name), err)
	}
	return columns, nil
}

// declareTable returns the declaration of table name, with one field per element of columns, followed by extraFields.
func declareTable(name string, columns []column, extraFields ...arrow.Field) chsink.Table {
	table := chsink.Table{Name: name, Columns: map[string]chsink.Column{}}
	var fields []arrow.Field
	for _, c := range columns {
		fields = append(fields, arrow.Field{Name: c.Name, Type: c.toArrowType(), Nullable: !c.NotNull})
		override := chsink.Column{Type: c.toClickHouseType()}
		if !c.NotNull {
			override.Type = "Nullable(" + override.Type + ")"
		}
		table.Columns[c.Name] = override
		if c.IsKey {
			table.PrimaryKey = append(table.PrimaryKey, c.Name)
		}
	}
	table.Schema = arrow.NewSchema(append(fields, extraFields...), nil)
	return table
}

func (c column) toArrowType() arrow.DataType {
	if valueType, ok := arrowTypes[c.TypeOID]; ok {
		return valueType
	}
	return arrow.BinaryTypes.String
}

// toClickHouseType returns the type of the column's copy, without Nullable. The sink parses text into a UUID or a Decimal.
func (c column) toClickHouseType() string {
	if c.TypeOID == pgtype.UUIDOID {
		return "UUID"
	}
	var precision, scale int
	if _, err := fmt.Sscanf(c.Type, "numeric(%d,%d)", &precision, &scale); err == nil && c.TypeOID == pgtype.NumericOID {
		// PostgreSQL also allows a scale below 0 or above the precision: numeric(5,-2) has 7 digits, and so has numeric(2,7).
		if digits := max(precision-scale, 0) + max(scale, 0); digits <= maxDecimalDigits {
			return fmt.Sprintf("Decimal(%d, %d)", digits, max(scale, 0))
		}
	}
	name, _ := chsink.ColumnType(arrow.Field{Type: c.toArrowType()}) // cannot fail for the types that toArrowType returns
	return name
}
