package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
)

// KeyFormat is the text format of a key, or of a key's element, in a String column. The format depends on the field's unit or scale,
// and a key in one format does not match its stored row in another format.
type KeyFormat struct {
	column     string
	expression string // the SQL for the key or the element
	sourceType string
	Example    string
	// pattern matches this format, and familyPattern all formats of such values. Both are empty if a stored key does not reveal its format.
	pattern, familyPattern string
}

const (
	numberPattern    = `^-?\d+(\.\d+)?$`
	timePattern      = `^\d\d:\d\d:\d\d(\.\d+)?$`
	timestampPattern = `^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?Z?)?$`

	exampleTime      = "12:00:00"
	exampleDate      = "2026-03-04"
	exampleTimestamp = exampleDate + " " + exampleTime
)

var digitPattern = regexp.MustCompile(`\d`)

// IsSameKeyElement reports whether k and other format the same key element and the same family of values.
func (k KeyFormat) IsSameKeyElement(other KeyFormat) bool {
	return k.expression == other.expression && k.familyPattern == other.familyPattern
}

// NewMismatchError returns the error for existingKey, which has another format than k. origin is a phrase such as "the table has".
func (k KeyFormat) NewMismatchError(origin, existingKey string) error {
	return fmt.Errorf("%w: in key column %q %s keys like %q, and %s produces keys like %q, so a key would not match its earlier row; "+
		"cast the field to the type that produced the first format, or to text in that format", report.ErrSchemaMismatch, k.column, origin, existingKey, k.sourceType, k.Example)
}

// ListKeyFormats returns the formats of the primary key in rows with these fields, or nil if neither the mode nor the engine matches rows by key.
func ListKeyFormats(d *schema.Declaration, fields *arrow.Schema, table schema.TableDefinition) (formats []KeyFormat) {
	if !d.MatchesByKey() && !table.Storage.CombinesRows() {
		return nil
	}
	columns, queryColumns := table.Columns.IndexByName(), d.QueryColumns.IndexByName()
	for _, name := range d.PrimaryKey {
		key, columnType := KeyFormat{column: name, expression: sqltext.QuoteIdent(name)}, columns[name].Type
		if d.QueryColumns != nil {
			formats = append(formats, key.listQueryFormats(queryColumns[name].Type.Base(), columnType)...)
		} else if indices := fields.FieldIndices(name); len(indices) > 0 {
			formats = append(formats, key.listFieldFormats(fields.Field(indices[0]).Type, columnType)...)
		}
	}
	return formats
}

func (k KeyFormat) listFieldFormats(field arrow.DataType, column chtype.Type) (formats []KeyFormat) {
	field, column = schema.UnwrapType(field), column.Base()
	if list, ok := field.(arrow.ListLikeType); ok && column.Kind == chtype.Array {
		k.expression += "[1]"
		return k.listFieldFormats(list.Elem(), column.Elems[0])
	}
	if structType, ok := field.(*arrow.StructType); ok && column.Kind == chtype.Tuple {
		for i, member := range structType.Fields() {
			if len(column.MemberNames) > 0 {
				i = slices.Index(column.MemberNames, member.Name)
			}
			if element := k; i >= 0 && i < len(column.Elems) {
				element.expression = fmt.Sprintf("tupleElement(%s, %d)", k.expression, i+1)
				formats = append(formats, element.listFieldFormats(member.Type, column.Elems[i])...)
			}
		}
		return formats
	}
	k.sourceType = field.String()
	if duration, ok := field.(*arrow.DurationType); ok && column.Kind != chtype.Time && column.Kind != chtype.Time64 {
		k.Example = strconv.FormatInt(int64(5*time.Second/duration.Unit.Multiplier()), 10) // a stored count does not reveal its unit
		return []KeyFormat{k}
	}
	if column.Kind != chtype.String {
		return nil
	}
	switch t := field.(type) {
	case *arrow.Time32Type, *arrow.Time64Type:
		return k.withExample(timePattern, exampleTime, 3*int(t.(arrow.TemporalWithUnit).TimeUnit()), "")
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			return k.withExample(timestampPattern, exampleTimestamp, 3*int(t.Unit), "Z")
		}
		return k.withExample(timestampPattern, exampleTimestamp, 3*int(t.Unit), "")
	case *arrow.Date32Type, *arrow.Date64Type:
		return k.withExample(timestampPattern, exampleDate, 0, "")
	case arrow.DecimalType:
		return k.withExample(numberPattern, "5", min(int(t.GetScale()), convert.MaxScale), "")
	}
	if arrow.IsInteger(field.ID()) {
		return k.withExample(numberPattern, "5", 0, "")
	}
	return nil
}

// listQueryFormats returns the format in which the server casts a query's column of type source to the type column.
func (k KeyFormat) listQueryFormats(source, column chtype.Type) []KeyFormat {
	if column.Base().Kind != chtype.String {
		return nil
	}
	k.sourceType = source.String()
	switch source.Kind {
	case chtype.Time, chtype.Time64:
		return k.withExample(timePattern, exampleTime, source.Scale, "")
	case chtype.DateTime, chtype.DateTime64:
		return k.withExample(timestampPattern, exampleTimestamp, source.Scale, "")
	case chtype.Date, chtype.Date32:
		return k.withExample(timestampPattern, exampleDate, 0, "")
	case chtype.Int, chtype.UInt:
		return k.withExample(numberPattern, "5", 0, "")
	case chtype.Decimal: // the server omits trailing zeros
		k.familyPattern, k.Example, k.pattern = numberPattern, "5", `^-?\d+(\.\d*[1-9])?$`
		return []KeyFormat{k}
	}
	return nil
}

// withExample returns the format whose Example is prefix, then scale fractional digits, then suffix.
func (k KeyFormat) withExample(familyPattern, prefix string, scale int, suffix string) []KeyFormat {
	k.familyPattern, k.Example, k.pattern = familyPattern, prefix, "^"+digitPattern.ReplaceAllLiteralString(prefix, `\d`)
	if familyPattern == numberPattern {
		k.pattern = `^-?\d+`
	}
	if scale > 0 {
		k.Example, k.pattern = k.Example+"."+strings.Repeat("0", scale), fmt.Sprintf(`%s\.\d{%d}`, k.pattern, scale)
	}
	k.Example, k.pattern = k.Example+suffix, k.pattern+suffix+"$"
	return []KeyFormat{k}
}
