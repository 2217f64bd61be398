package schema

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// Tombstone models the delete row of an Upsert with NULL in every optional field. The table stores a zero for NULL in a non-Nullable
// column, so a TTL may remove the tombstone before the row that it hides, and a CHECK constraint may fail the whole block.
type Tombstone struct {
	declaration *Declaration
	table       TableDefinition
	columns     map[string]ddl.Column
}

// TombstoneProbe is a predicate that the server evaluates once for a Tombstone.
type TombstoneProbe struct {
	predicate string
	Required  []convert.RequiredColumns // the columns that a delete row must supply if the probe fails
	Err       error                     // the error if the probe fails and no field of a delete row affects the result
	IsStrict  bool                      // the probe also fails if the server cannot evaluate the predicate
}

// NewTombstone returns the tombstone of d in table, and whether the mode stores tombstones.
func NewTombstone(d *Declaration, table TableDefinition) (Tombstone, bool) {
	return Tombstone{declaration: d, table: table, columns: table.Columns.IndexByName()}, d.Traits.UsesReplacingEngine && d.Traits.DeletedField != ""
}

// listInputFields returns the fields that expr depends on and that a tombstone may leave NULL, and whether expr reads a key or the version.
func (t Tombstone) listInputFields(expr string) (optional []string, readsIdentity bool) {
	d := t.declaration
	for _, name := range d.listDependencies(expr, t.columns) {
		switch f, _ := d.FindField(name); {
		case !d.writesColumn(t.columns[name]) || name == d.Traits.DeletedField:
		case f.IsIdentity:
			readsIdentity = true
		default:
			optional = append(optional, name)
		}
	}
	return optional, readsIdentity
}

// ListProbes returns a probe for each TTL rule that deletes rows, and for each constraint that has the same result for all tombstones.
func (t Tombstone) ListProbes() (probes []TombstoneProbe) {
	for _, rule := range sqltext.SplitList(t.table.rowTTL) {
		if expiry, conditions, deletesRows := parseTTLRule(rule); deletesRows {
			probes = append(probes, t.newTTLProbe(rule, expiry, conditions))
		}
	}
	for _, c := range t.table.constraints {
		if names, readsIdentity := t.listInputFields(c.condition); len(names) > 0 && !readsIdentity {
			probes = append(probes, TombstoneProbe{predicate: c.condition, Required: []convert.RequiredColumns{{Columns: names, Err: fmt.Errorf(
				"NULL is not allowed here in a deleting row: the value stored for NULL in %s violates %s of the constraint %q; supply a valid value, "+
					"or exempt deleting rows from the constraint", sqltext.QuoteIdents(names), c.condition, c.name)}}})
		}
	}
	return probes
}

// parseTTLRule splits rule into its expiry time and its WHERE conjuncts. deletesRows is false for a rule that moves or recompresses rows.
func parseTTLRule(rule string) (expiry string, conditions []string, deletesRows bool) {
	tokens, _ := sqltext.Tokenize(rule)
	depth := 0
	for i, token := range tokens {
		switch depth += token.DepthChange(); {
		case depth > 0 || i == 0:
		case token.Is("TO") || token.Is("RECOMPRESS"):
			return "", nil, false
		case token.Is("WHERE"):
			return cmp.Or(expiry, rule[:token.Start]), splitConjuncts(rule[token.End:]), true
		case token.Is("DELETE") || token.Is("GROUP"):
			expiry = cmp.Or(expiry, rule[:token.Start])
		}
	}
	return cmp.Or(expiry, rule), nil, true
}

// newTTLProbe returns a probe that passes if rule does not delete the tombstone. It ignores a condition that can differ between tombstones.
func (t Tombstone) newTTLProbe(rule, expiry string, conditions []string) TombstoneProbe {
	names, readsIdentity := t.listInputFields(rule)
	exemptions := []string{"0"}
	for _, condition := range append(conditions, "toDateTime64("+expiry+", 0) <= now()") {
		if inputs, variesByRow := t.listInputFields(condition); !variesByRow && (len(inputs) == 0 || len(names) == 1) {
			exemptions = append(exemptions, "NOT ifNull("+condition+", 0)")
		}
	}
	const consequence = "so the tombstone could expire before the deleted row, which would then reappear"
	probe := TombstoneProbe{predicate: strings.Join(exemptions, " OR "), IsStrict: true}
	for _, name := range names {
		probe.Required = append(probe.Required, convert.RequiredColumns{Columns: []string{name}, Err: fmt.Errorf("NULL is not allowed here in a deleting row: "+
			"the table's TTL %s reads this column, %s; supply the deleted row's value, or a value that expires later", rule, consequence)})
	}
	if len(names) == 0 && !readsIdentity {
		probe.Err = fmt.Errorf("%w: the table's TTL %s reads a column that the schema lacks, %s; add the field, "+
			"or add a DEFAULT that expires later to the column", report.ErrSchemaMismatch, rule, consequence)
	}
	return probe
}

// BuildProbeQuery returns a query for one row with a column per probe: '1' if the tombstone passes the probe, and otherwise '0'.
func (t Tombstone) BuildProbeQuery(probes []TombstoneProbe) string {
	predicates := sqltext.JoinFunc(probes, func(p TombstoneProbe) string { return p.predicate })
	values := sqltext.JoinFunc(t.declaration.listDependencies(predicates, t.columns), func(name string) string {
		column := t.columns[name]
		typeLiteral := column.Type.FormatLiteral()
		value := "materialize(defaultValueOfTypeName(" + typeLiteral + "))" // constant folding would bypass the short circuit of OR
		if name == t.declaration.Traits.DeletedField {
			value = "materialize(CAST(1, " + typeLiteral + "))"
		} else if !t.declaration.writesColumn(column) && column.Default != "" {
			value = "CAST(" + column.Default + ", " + typeLiteral + ")"
		}
		return value + " AS " + sqltext.QuoteIdent(name)
	})
	results := sqltext.JoinFunc(probes, func(p TombstoneProbe) string { return "CAST(if(ifNull(" + p.predicate + ", 0), '1', '0'), 'String')" })
	return "SELECT " + results + " FROM (SELECT " + cmp.Or(values, "0") + ")"
}
