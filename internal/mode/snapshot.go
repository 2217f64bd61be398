package mode

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
)

// Snapshot keeps the history of each key.
type Snapshot struct {
	UpdatedAt          string
	Check              []string
	CloseMissing       bool
	ValidFrom, ValidTo string
	ObservedAt         string `json:",omitempty"` // older releases, which lack this field, must be able to finish a commit
}

func (Snapshot) Name() string          { return "snapshot" }
func (Snapshot) Effect() schema.Effect { return schema.Rewrites }

func (m Snapshot) Traits() schema.Traits {
	traits := schema.Traits{IsKeyed: true, IdentityFields: m.listTimeFields(), UsesCommitTime: m.ObservedAt == "", UpdatesRemovedRows: true, ClosesMissingKeys: m.CloseMissing}
	if m.ObservedAt != "" {
		owner := "their key's"
		if m.CloseMissing {
			owner = "the table's"
		}
		traits.SkipWarning = report.Warnf(report.WarnObservationSkipped, m.ObservedAt, "rows that were observed no later than %s recorded history were skipped; "+
			"that is harmless if they were loaded before; to add to the past, load all observations with FullRefresh", report.Public(owner))
	}
	return traits
}

func (m Snapshot) FlattenNested(members func([]string) []string) schema.Mode {
	m.Check = members(m.Check)
	return m
}

func (m Snapshot) listTimeFields() []string {
	return slices.Compact(omitEmpty(m.UpdatedAt, m.ObservedAt))
}

func (m Snapshot) withDefaultNames() Snapshot {
	m.ValidFrom, m.ValidTo = cmp.Or(m.ValidFrom, "valid_from"), cmp.Or(m.ValidTo, "valid_to")
	return m
}

func (m Snapshot) CheckFields(d *schema.Declaration, problems *report.Problems) {
	m = m.withDefaultNames()
	d.CheckNames("Check", m.Check, problems)
	timestampType := chtype.Type{Kind: chtype.DateTime64, Scale: 6, Zone: "UTC"}
	if m.UpdatedAt != "" && len(m.Check) > 0 {
		problems.Addf("UpdatedAt and Check are two strategies; set only one of them")
	} else {
		timestampType.Scale = max(timestampType.Scale, checkTimeField(d, "UpdatedAt", m.UpdatedAt, problems))
	}
	timestampType.Scale = max(timestampType.Scale, checkTimeField(d, "ObservedAt", m.ObservedAt, problems))
	if m.CloseMissing && d.OnReject != nil {
		problems.Addf("CloseMissing would close the key of a row that OnReject receives, as if it had been deleted; unset CloseMissing or OnReject")
	}
	if m.ValidFrom == m.ValidTo {
		problems.Addf("ValidFrom and ValidTo are both %q", m.ValidTo)
	}
	for _, name := range []string{m.ValidFrom, m.ValidTo} {
		if _, isField := d.FindField(name); isField || schema.IsReservedColumn(name) {
			problems.Addf("the history column %q is a field of the schema or a reserved name; choose another with ValidFrom or ValidTo", name)
		}
	}
	d.ModeColumns = ddl.Columns{{Name: m.ValidFrom, Type: timestampType}, {Name: m.ValidTo, Type: chtype.Of(chtype.Nullable, timestampType)}}
}

var timeKinds = []chtype.Kind{chtype.DateTime, chtype.DateTime64, chtype.Date, chtype.Date32}

// checkTimeField checks the field name, which is the value of argument, and returns its fractional digits.
func checkTimeField(d *schema.Declaration, argument, name string, problems *report.Problems) (scale int) {
	switch f, ok := d.FindField(name); {
	case name == "":
	case !ok:
		problems.Addf("%s names %q, which is not a field of the schema", argument, name)
	case !f.HasKind(timeKinds...):
		problems.Addf("%s field %q is %s; it must be a timestamp or a date", argument, name, f.Arrow.Type)
	case slices.Contains(d.PrimaryKey, name):
		problems.Addf("%s field %q is part of the PrimaryKey, so no version would ever close another", argument, name)
	default:
		return f.Type.Base().Scale
	}
	return 0
}

func (m Snapshot) CheckTable(d *schema.Declaration, table schema.TableDefinition, hints ...string) (report.Problems, []report.Warning) {
	m = m.withDefaultNames()
	problems, columns := checkRewritable(table, hints), table.Columns.IndexByName()
	for _, name := range slices.Compact([]string{m.ValidFrom, m.ValidTo}) {
		c := columns[name]
		if kind := c.Type.Base().Kind; kind != chtype.DateTime && kind != chtype.DateTime64 || c.DefaultKind != "" || name == m.ValidTo && !c.Type.IsNullable() {
			problems.Addf("a snapshot needs the timestamp columns %q and %q, without defaults and the second Nullable, and the table's %q is missing or different; %s",
				m.ValidFrom, m.ValidTo, name, report.JoinHints("name two such columns with ValidFrom and ValidTo", d.FormatRebuildHint(table.Storage)))
		}
	}
	if m.ObservedAt != "" {
		problems = append(problems, m.checkTimeColumns(d, table)...)
	}
	return problems, nil
}

// checkTimeColumns checks that the table stores the times that a snapshot with ObservedAt reads.
func (m Snapshot) checkTimeColumns(d *schema.Declaration, table schema.TableDefinition) (problems report.Problems) {
	columns := table.Columns.IndexByName()
	joinHints := func(first string) string { return report.JoinHints(first, d.FormatRebuildHint(table.Storage)) }
	for _, name := range m.listTimeFields() {
		c, exists := columns[name]
		if !exists {
			c, exists = columns[d.Columns[name].RenamedFrom]
		}
		switch f, _ := d.FindField(name); {
		case !exists:
		case c.DefaultKind == "EPHEMERAL" && name == m.UpdatedAt:
			problems.Addf("the UpdatedAt column %q is EPHEMERAL, so no later row could be compared with it; %s", c.Name, joinHints("make it an ordinary column"))
		case c.DefaultKind == "EPHEMERAL" && m.startsBeforeObservation():
			problems.Addf("the ObservedAt column %q is EPHEMERAL, and with UpdatedAt nothing else records which observations were loaded; %s",
				c.Name, joinHints("make it an ordinary column"))
		case f.HasKind(timeKinds...) && !slices.Contains(timeKinds, c.Type.Base().Kind): // CheckFields reports any other field
			problems.Addf("the column %q is %s, and a snapshot with ObservedAt reads times from it; %s", c.Name, c.Type, joinHints("make it a timestamp or a date"))
		}
	}
	return problems
}

func (m Snapshot) BuildViolationQuery(in Input) string {
	m = m.withDefaultNames()
	query := fmt.Sprintf("SELECT concat('the run has the key ', toString(tuple(%[1]s)), ' ', toString(count()), "+
		"' times, and a snapshot takes each key once; remove the duplicates and run it again') FROM %[2]s GROUP BY %[1]s HAVING count() > 1 LIMIT 1",
		in.formatKeyList(), in.Stage.SQL())
	columns, times := in.Definition.Columns.IndexByName(), m.newTimeFormatter(in.Definition.Columns)
	if m.ObservedAt != "" {
		query = fmt.Sprintf("SELECT concat('the run has the key ', toString(tuple(%[1]s)), ' ', toString(count()), ' times at ', toString(assumeNotNull(any(%[3]s))), %[4]s) "+
			"FROM %[2]s GROUP BY %[1]s, %[5]s HAVING count() > 1 LIMIT 1", in.formatKeyList(), in.Stage.SQL(), sqltext.QuoteIdent(m.ObservedAt),
			sqltext.QuoteLiteral(fmt.Sprintf(" in %q, and a snapshot takes each key once for each time; remove the duplicates and run it again", m.ObservedAt)),
			times.formatSeconds(m.ObservedAt))
	}
	dateTimeIndex := slices.IndexFunc(times.historyColumns, func(name string) bool { return columns[name].Type.Base().Kind == chtype.DateTime })
	if dateTimeIndex < 0 {
		return query
	}
	for _, field := range m.listTimeFields() { // a cast to DateTime overflows
		seconds := "toInt64(toDateTime64(" + sqltext.QuoteIdent(field) + ", 0))"
		if m.ObservedAt != "" {
			seconds = "floor(" + times.formatSeconds(field) + ")"
		}
		query += fmt.Sprintf(" UNION ALL SELECT concat('the run has the time ', toString(assumeNotNull(%s)), %s) FROM %s WHERE %s NOT BETWEEN 0 AND 4294967295 LIMIT 1",
			sqltext.QuoteIdent(field), sqltext.QuoteLiteral(fmt.Sprintf(" in %q, which the DateTime column %q cannot hold; make it DateTime64", field, times.historyColumns[dateTimeIndex])),
			in.Stage.SQL(), seconds)
	}
	return query
}

// BuildStoredViolationQuery returns a query for current versions whose end time is far in the future instead of NULL.
// The mode would treat them as closed.
// A version that this mode closed ends where another starts, or at most a day after the commit, which allows for clock skew and time zones.
func (m Snapshot) BuildStoredViolationQuery(in Input, stored StoredRows) string {
	m = m.withDefaultNames()
	from, to := sqltext.QuoteIdent(m.ValidFrom), sqltext.QuoteIdent(m.ValidTo)
	rows := stored.Table.SQL() + " WHERE " + stored.ScopePredicate
	candidates := fmt.Sprintf("(SELECT %s FROM %s AND %s > now64(6) + INTERVAL 1 DAY AND %[3]s > %[4]s)", in.formatKeyList(), rows, to, from)
	return fmt.Sprintf("SELECT concat(%s, toString(assumeNotNull(max(%s))), %s) FROM %s AND %s GROUP BY %s HAVING countIf(%[2]s IS NULL) = 0 AND max(%[2]s) > max(%[7]s) LIMIT 1",
		sqltext.QuoteLiteral("the latest version of a key ends in the future, at "), to,
		sqltext.QuoteLiteral(fmt.Sprintf(", and a snapshot marks a current version with NULL in %q; set that column to NULL in the current rows", m.ValidTo)),
		rows, in.formatKeyIn(candidates), in.formatKeyList(), from)
}

func (m Snapshot) BuildScopePredicate(in Input) string {
	if m.CloseMissing {
		return "(" + in.formatKeyIn(in.Stage.SQL()) + " OR " + sqltext.QuoteIdent(m.withDefaultNames().ValidTo) + " IS NULL)"
	}
	return in.formatKeyIn(in.Stage.SQL())
}

// Reserved columns of the snapshot queries.
const (
	startColumn      = ddl.ReservedPrefix + "at"     // the start time of the new version
	stateColumn      = ddl.ReservedPrefix + "state"  // the value that distinguishes versions
	isOpenColumn     = ddl.ReservedPrefix + "open"   // the key has a current version
	hasHistoryColumn = ddl.ReservedPrefix + "known"  // the key has any version
	lastTimeColumn   = ddl.ReservedPrefix + "latest" // the last timestamp in the key's history
)

// BuildSteps computes the keys that get a new version, and its start time. Their current versions are deleted and reinserted as closed.
// No version starts before the last timestamp of its key's history, so versions never overlap.
func (m Snapshot) BuildSteps(in Input, stored StoredRows) Steps {
	if m = m.withDefaultNames(); m.ObservedAt != "" {
		return m.buildObservedSteps(in, stored)
	}
	stage, workTable := in.Stage.SQL(), stored.WorkTable.SQL()
	from, to := sqltext.QuoteIdent(m.ValidFrom), sqltext.QuoteIdent(m.ValidTo)
	timeType := in.Definition.Columns.IndexByName()[m.ValidFrom].Type.Base().FormatLiteral()
	castToTime := func(expr string) string { return "CAST(" + expr + ", " + timeType + ")" }
	now := castToTime(stored.CommitTime)

	stateExpression, changed := m.buildComparison(in)
	startTime := now
	if m.UpdatedAt != "" {
		stateExpression, changed = sqltext.QuoteIdent(m.UpdatedAt), "ifNull("+newAlias+"."+stateColumn+" > "+oldAlias+"."+stateColumn+", 1)"
		startTime = castToTime(newAlias + "." + stateColumn)
	}
	history := fmt.Sprintf("SELECT %[1]s, toUInt8(1) AS %[2]s, max(%[3]s IS NULL) AS %[4]s, maxIf(%[5]s, %[3]s IS NULL) AS %[6]s, "+
		"max(%[7]s) AS %[8]s FROM %[9]s WHERE %[10]s AND %[11]s GROUP BY %[1]s",
		in.formatKeyList(), hasHistoryColumn, to, isOpenColumn, stateExpression, stateColumn, castToTime("greatest("+from+", ifNull("+to+", "+from+"))"), lastTimeColumn,
		stored.Table.SQL(), stored.ScopePredicate, in.formatKeyIn(stage))
	keys := sqltext.JoinFunc(in.Key, func(name string) string { return qualifyColumn(newAlias, name) + " AS " + sqltext.QuoteIdent(name) })
	steps := Steps{
		WorkTableQuery: fmt.Sprintf("SELECT %[1]s, if(%[2]s AND %[3]s < %[4]s, greatest(%[5]s, %[4]s), %[3]s) AS %[6]s "+
			"FROM (SELECT %[7]s, %[17]s, %[8]s AS %[9]s FROM %[10]s) AS %[11]s LEFT JOIN (%[12]s) AS %[13]s ON %[14]s WHERE NOT %[15]s OR %[16]s",
			keys, hasHistoryColumn, startTime, lastTimeColumn, now, startColumn, in.formatKeyList(), stateExpression, stateColumn, stage, newAlias, history, oldAlias, in.formatKeyJoin(), isOpenColumn, changed, sequenceColumn),
		DeletePredicate: "(" + to + " IS NULL AND " + in.formatKeyIn(workTable) + ")",
	}

	written, retained := in.listWrittenColumns(), m.listRetainedColumns(in)
	current := "SELECT " + sqltext.QuoteIdents(retained) + " FROM " + stored.Table.SQL() + " WHERE " + stored.ScopePredicate + " AND " + to + " IS NULL"
	insertWithTime := func(columns []string, timeColumn, source string) Insert {
		return Insert{Columns: append(slices.Clip(columns), timeColumn), Select: fmt.Sprintf("SELECT %s, %s.%s FROM %s AS %s JOIN %s AS %s ON %s",
			qualifyColumns(oldAlias, columns), newAlias, startColumn, source, oldAlias, workTable, newAlias, in.formatKeyJoin())}
	}
	steps.Inserts = []Insert{insertWithTime(written, m.ValidFrom, stage), insertWithTime(retained, m.ValidTo, "("+current+" AND "+in.formatKeyIn(workTable)+")")}
	if m.CloseMissing {
		missing := NegatePredicate(in.formatKeyIn(stage))
		steps.DeletePredicate = "(" + steps.DeletePredicate + " OR " + to + " IS NULL AND " + missing + ")"
		steps.Inserts = append(steps.Inserts, Insert{
			Columns: append(slices.Clip(retained), m.ValidTo),
			Select:  "SELECT " + sqltext.QuoteIdents(retained) + ", greatest(" + now + ", " + from + ") FROM (" + current + " AND " + missing + ")",
		})
	}
	return steps
}

// listRetainedColumns returns the columns whose stored values are kept when a version closes: all except ValidTo and those computed from ValidTo.
func (m Snapshot) listRetainedColumns(in Input) []string {
	dependents := in.listDependents(m.ValidTo, ddl.Column.IsComputed)
	return in.Definition.Columns.FilterNames(func(c ddl.Column) bool { return c.IsStored() && !slices.Contains(dependents, c.Name) })
}

// listDependents returns column and the columns that satisfy predicate and whose defaults depend on column, transitively.
func (in Input) listDependents(column string, predicate func(ddl.Column) bool) []string {
	found := []string{column}
	for i := 0; i < len(found); i++ {
		found = append(found, in.Definition.Columns.FilterNames(func(c ddl.Column) bool {
			return predicate(c) && slices.Contains(sqltext.ListColumnNames(c.Default), found[i]) && !slices.Contains(found, c.Name)
		})...)
	}
	return found
}

// buildComparison returns the expression for a row's state, and a predicate for a staged row that differs from the stored row in a present column.
func (m Snapshot) buildComparison(in Input) (stateExpression, changed string) {
	digests, presence := m.buildDigests(in)
	var differences []string
	for i, isPresent := range presence {
		differences = append(differences, fmt.Sprintf("%[1]s AND tupleElement(%[2]s.%[4]s, %[5]d) != tupleElement(%[3]s.%[4]s, %[5]d)", isPresent, newAlias, oldAlias, stateColumn, i+1))
	}
	return formatTuple(digests), strings.Join(differences, " OR ")
}

func formatTuple(values []string) string { return "tuple(" + strings.Join(values, ", ") + ")" }

// buildDigests returns a digest for each group of checked columns that are present together, and each group's presence predicate.
func (m Snapshot) buildDigests(in Input) (digests, conditions []string) {
	presence, groups := in.buildPresencePredicates(), map[string][]string{"": nil}
	checked := slices.DeleteFunc(in.listWrittenColumns(), func(name string) bool {
		return name == m.ObservedAt || len(m.Check) > 0 && !slices.Contains(m.Check, name)
	})
	for _, name := range in.listStorageColumns(checked) {
		groups[presence[name]] = append(groups[presence[name]], name)
	}
	for _, isPresent := range slices.Sorted(maps.Keys(groups)) {
		digests, conditions = append(digests, in.FormatDigest(groups[isPresent])), append(conditions, cmp.Or(isPresent, "1"))
	}
	return digests, conditions
}

// FormatDigest returns the SQL for a hash of the bytes of the columns in names, so NULL equals NULL and NaN equals NaN.
func (in Input) FormatDigest(names []string) string {
	columns, values := in.Definition.Columns.IndexByName(), []string{"0"}
	for _, name := range names {
		typeName := columns[name].Type.String()
		value := "CAST(" + sqltext.QuoteIdent(name) + ", " + sqltext.QuoteLiteral(typeName) + ")"
		if sqltext.ContainsWord(typeName, "JSON") { // the binary form depends on how a part stores its paths
			value = "toString(" + value + ")"
		}
		values = append(values, value)
	}
	return "sipHash128(formatRow('RowBinary', " + strings.Join(values, ", ") + "))"
}
