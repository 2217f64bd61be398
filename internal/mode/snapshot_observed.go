package mode

// With ObservedAt, one query has the effect of one run for each distinct time. It converts each key's rows to events, keeps the events
// that change the key's state, and assigns each a start time. A version lasts until the start of the next event. Invariants:
//   - A key's events are ordered: its stored history as one event, then its observations and absences by time.
//   - Every change records a time no earlier than its own in the key's rows, and only later times apply to the key.
//     So a run is idempotent, even with a stale PrescanResult.
//   - A key depends on other keys only through PrescanResult: the run's times and the table's last timestamp.
//   - No step costs more than sorting the events: keys are never cross-joined with times, and no row has an array of times.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
)

// The event kinds.
const (
	closedHistoryEvent = "0" // the history of a key that has no current version
	openHistoryEvent   = "1"
	observationEvent   = "2"
	absenceEvent       = "3" // the first time at which the run lacks an open key
)

// sprintfReserved is Sprintf with each $ in format, but not in args, expanded to ddl.ReservedPrefix.
func sprintfReserved(format string, args ...any) string {
	return fmt.Sprintf(strings.ReplaceAll(format, "$", ddl.ReservedPrefix), args...)
}

// eventQueryBuilder builds nested queries over events. An event has the key columns $key0, $key1, …, and:
//
//	$kind
//	$seen     the event's time; for a stored history, the last recorded time
//	$state    the value that distinguishes versions
//	$present  for each digest in $state, whether its columns are present
//	$latest   the last timestamp of a stored history
type eventQueryBuilder struct {
	Snapshot
	timeFormatter
	in     Input
	stored StoredRows
}

func (m Snapshot) buildObservedSteps(in Input, stored StoredRows) Steps {
	b := eventQueryBuilder{m, m.newTimeFormatter(in.Definition.Columns), in, stored}
	events := sprintfReserved("SELECT * FROM (%s) WHERE NOT $skipped", b.selectClassifiedEvents())
	if m.CloseMissing {
		events = b.addAbsenceEvents(events)
	}
	if m.UpdatedAt != "" {
		events = b.assignStartTimes(b.filterNewerEvents(events))
	} else {
		events = sprintfReserved("SELECT %s, $kind, $seen, %s AS $at FROM (%s)", b.formatKeyAliases(), b.floorToScale(sprintfReserved("$seen")), b.filterChangedEvents(events))
	}
	withEndTimes := b.selectWithWindows(events, sprintfReserved("*, leadInFrame(toNullable($at)) OVER $around AS $until"))
	isClosed := in.formatKeyIn(b.selectWorkRows(openHistoryEvent))
	to, retained := sqltext.QuoteIdent(m.ValidTo), m.listRetainedColumns(in)
	current := "SELECT " + sqltext.QuoteIdents(retained) + " FROM " + stored.Table.SQL() + " WHERE " + stored.ScopePredicate + " AND " + to + " IS NULL"
	steps := Steps{
		WorkTableQuery: sprintfReserved("SELECT %s, $kind, $seen, $at, $until FROM (%s) WHERE $kind = %s OR $kind = %s AND $until IS NOT NULL",
			b.joinKeyColumns(func(name, alias string) string { return alias + " AS " + sqltext.QuoteIdent(name) }), withEndTimes, observationEvent, openHistoryEvent),
		SkippedRowsQuery: sprintfReserved("SELECT 1 FROM (%s) WHERE $skipped", b.selectClassifiedEvents()),
		DeletePredicate:  "(" + to + " IS NULL AND " + isClosed + ")",
		Inserts: []Insert{b.buildVersionInsert(), {
			Columns: append(slices.Clip(retained), m.ValidTo),
			Select: sprintfReserved("SELECT %s, %s FROM (%s AND %s) AS $old JOIN %s AS $new ON %s",
				qualifyColumns(oldAlias, retained), b.formatTimestamp(sprintfReserved("$until")), current, isClosed, b.selectWorkRows(openHistoryEvent), in.formatKeyJoin()),
		}},
	}
	if m.CloseMissing && len(in.Prescan.StagedValues) > 0 {
		// Keys that are absent from the whole run can far outnumber the staged keys, so they bypass the in-memory event queries.
		lastRecorded := "greatest(" + b.formatLastRecorded() + ", " + b.formatTableMaxTime() + ")"
		missing := NegatePredicate(in.formatKeyIn(in.Stage.SQL())) + " AND " + lastRecorded + " < " + b.floorToScale(formatMaxTime(in.Prescan.StagedValues))
		steps.DeletePredicate = "(" + steps.DeletePredicate + " OR " + to + " IS NULL AND " + missing + ")"
		rows := sprintfReserved("SELECT %s, toUInt8(0) AS $exact, %s AS $seen FROM %s WHERE %s AND %s IS NULL AND %s",
			sqltext.QuoteIdents(retained), lastRecorded, stored.Table.SQL(), stored.ScopePredicate, to, missing)
		steps.Inserts = append(steps.Inserts, Insert{
			Columns: append(slices.Clip(retained), m.ValidTo),
			Select:  sprintfReserved("SELECT %s, %s FROM %s", qualifyColumns(oldAlias, retained), b.formatTimestamp(b.floorToScale(sprintfReserved("$due"))), b.joinNextTime(rows, false)),
		})
	}
	return steps
}

// selectWorkRows returns a subquery for the work table's events of kind, which open or close a version.
func (b eventQueryBuilder) selectWorkRows(kind string) string {
	return sprintfReserved("(SELECT * FROM %s WHERE $kind = %s)", b.stored.WorkTable.SQL(), kind)
}

func (b eventQueryBuilder) joinKeyColumns(item func(name, alias string) string) string {
	return sqltext.JoinFunc(b.in.Key, func(name string) string { return item(name, sprintfReserved("$key%d", slices.Index(b.in.Key, name))) })
}

func (b eventQueryBuilder) formatKeyAliases() string {
	return b.joinKeyColumns(func(_, alias string) string { return alias })
}

// selectWithWindows selects columns from events, with two windows per key: $upto ends at the row, and $around adds its neighbours.
func (b eventQueryBuilder) selectWithWindows(events, columns string) string {
	return sprintfReserved("SELECT %s FROM (%s) WINDOW $upto AS (%[3]s UNBOUNDED PRECEDING AND CURRENT ROW), $around AS (%[3]s 1 PRECEDING AND 1 FOLLOWING)",
		columns, events, b.formatWindowPrefix(""))
}

// formatWindowPrefix returns a window definition without its frame bounds.
func (b eventQueryBuilder) formatWindowPrefix(extraPartition string) string {
	return sprintfReserved("PARTITION BY %s%s ORDER BY $kind >= %s, $seen ROWS BETWEEN", b.formatKeyAliases(), extraPartition, observationEvent)
}

func (b eventQueryBuilder) formatTableMaxTime() string {
	return formatMaxTime(b.in.Prescan.StoredValues)
}

// selectClassifiedEvents returns the stored histories and the observations, with $skipped set for observations that are already recorded.
func (b eventQueryBuilder) selectClassifiedEvents() string {
	state, presenceTuple, allPresent := b.formatSeconds(b.UpdatedAt), "0", "0"
	if b.UpdatedAt == "" {
		digests, presence := b.buildDigests(b.in)
		state, presenceTuple, allPresent = formatTuple(digests), formatTuple(presence), formatTuple(slices.Repeat([]string{"1"}, len(presence)))
	}
	keys := b.joinKeyColumns(func(name, alias string) string {
		return "CAST(" + sqltext.QuoteIdent(name) + ", " + b.columns[name].Type.FormatLiteral() + ") AS " + alias
	})
	current := sqltext.QuoteIdent(b.ValidTo) + " IS NULL"
	histories := sprintfReserved("SELECT %s, toUInt8(max(%s)) AS $kind, greatest(max(%s), %s) AS $seen, maxIf(%s, %[2]s) AS $state, %[6]s AS $present, "+
		"max(%s) AS $latest FROM %s WHERE %s AND %s GROUP BY %s",
		keys, current, b.formatLastRecorded(), b.formatTableMaxTime(), state, allPresent, b.formatVersionEnd(), b.stored.Table.SQL(), b.stored.ScopePredicate, b.in.formatKeyIn(b.in.Stage.SQL()), b.formatKeyAliases())
	observations := sprintfReserved("SELECT %s, %s AS $kind, %s AS $seen, %s AS $state, %s AS $present, %s AS $latest FROM %s",
		keys, observationEvent, b.formatSeconds(b.ObservedAt), state, presenceTuple, minTime, b.in.Stage.SQL())
	return b.selectWithWindows(histories+" UNION ALL "+observations, sprintfReserved("*, $kind = %[1]s AND %[2]s <= max(if($kind = %[1]s, %[3]s, $seen)) OVER $upto AS $skipped",
		observationEvent, b.floorToScale(sprintfReserved("$seen")), b.formatTableMaxTime()))
}

// addAbsenceEvents adds an event wherever an open key is not observed at the run's next time.
func (b eventQueryBuilder) addAbsenceEvents(events string) string {
	timed := b.joinNextTime(sprintfReserved("SELECT *, toUInt8($kind = %s) AS $exact FROM (%s)", observationEvent, events), true)
	marked := b.selectWithWindows(sprintfReserved("SELECT %s, $kind, $seen, $state, $present, $latest, $due FROM %s", b.formatKeyAliases(), timed),
		sprintfReserved("*, $kind != %s AND $due IS NOT NULL AND ifNull(leadInFrame(toNullable($seen)) OVER $around != $due, 1) AS $vanishes", closedHistoryEvent))
	expanded := sprintfReserved("SELECT %s, if($absent, %s, $kind) AS $which, if($absent, assumeNotNull($due), $seen) AS $when, $state, $present, $latest "+
		"FROM (%s) ARRAY JOIN if($vanishes, [0, 1], [0]) AS $absent", b.formatKeyAliases(), absenceEvent, marked)
	return sprintfReserved("SELECT %s, $which AS $kind, $when AS $seen, $state, $present, $latest FROM (%s)", b.formatKeyAliases(), expanded)
}

// joinNextTime joins rows, as $old, with $due: the run's first time after $seen, or NULL.
// Unless a row is $exact, $due must also be later at the precision of the history columns.
func (b eventQueryBuilder) joinNextTime(rows string, anyExact bool) string {
	kinds := "[0]"
	if anyExact {
		kinds = "[0, 1]"
	}
	return sprintfReserved("(%s) AS $old ASOF LEFT JOIN (SELECT $precise, if($precise, $time, %s) AS $after, toNullable(min($time)) AS $due "+
		"FROM (%s) ARRAY JOIN %s AS $precise GROUP BY $precise, $after) AS $times ON $exact = $precise AND $seen < $after",
		rows, b.floorToScale(sprintfReserved("$time")), selectPrescanTimes(b.in.Prescan.StagedValues), kinds)
}

var isOpenPredicate = sprintfReserved("$kind IN (%s, %s)", openHistoryEvent, observationEvent)

// filterChangedEvents omits the observations that equal the current version.
func (b eventQueryBuilder) filterChangedEvents(events string) string {
	digests, _ := b.buildDigests(b.in)
	formatAnyDigest := func(format string) string {
		conditions := make([]string, len(digests))
		for i := range conditions {
			conditions[i] = sprintfReserved(format, i+1)
		}
		return "(" + strings.Join(conditions, " OR ") + ")"
	}
	paired := b.selectWithWindows(events, sprintfReserved("*, lagInFrame(%s) OVER $around AS $was_open, lagInFrame($state) OVER $around AS $was, "+
		"lagInFrame($present) OVER $around AS $carried", isOpenPredicate))
	differs := sprintfReserved("($kind != %s OR NOT $was_open OR %s)", observationEvent, formatAnyDigest("$present.%[1]d AND $carried.%[1]d AND $state.%[1]d != $was.%[1]d"))
	if len(digests) == 1 {
		return "SELECT * FROM (" + paired + ") WHERE " + differs
	}
	// The previous row has no values for the columns that it lacks. So a row with more columns is compared with the current version,
	// in an arrayFold that starts at the last definite change. Such rows are rare, since each implies a schema change.
	candidates := sprintfReserved("SELECT *, %s AS $differs FROM (%s) WHERE $differs OR %s", differs, paired, formatAnyDigest("$present.%[1]d AND NOT $carried.%[1]d"))
	groups := sprintfReserved("SELECT %[1]s, arraySort($e -> ($e.1 >= %[2]s, $e.2), groupArray(($kind, $seen, $state, $present))) AS $rows FROM (%[3]s) GROUP BY %[1]s, $change",
		b.formatKeyAliases(), observationEvent, b.selectWithWindows(candidates, sprintfReserved("*, sum($differs) OVER $upto AS $change")))
	fold := sprintfReserved("arrayFold(($so_far, $e) -> if(%s, ($e.3, arrayPushBack($so_far.2, ($e.1, $e.2))), $so_far), arrayPopFront($rows), ($rows[1].3, [($rows[1].1, $rows[1].2)]))",
		formatAnyDigest("tupleElement($e.4, %[1]d) AND tupleElement($e.3, %[1]d) != tupleElement($so_far.1, %[1]d)"))
	return sprintfReserved("SELECT %s, $event.1 AS $kind, $event.2 AS $seen FROM (%s) ARRAY JOIN tupleElement(%s, 2) AS $event", b.formatKeyAliases(), groups, fold)
}

// filterNewerEvents omits the observations whose UpdatedAt is not the highest since their key was last closed.
func (b eventQueryBuilder) filterNewerEvents(events string) string {
	openPeriods := b.selectWithWindows(events, sprintfReserved("*, countIf(NOT %s) OVER $upto AS $stretch", isOpenPredicate))
	return sprintfReserved("SELECT * FROM (SELECT *, max(if(%s, $state, NULL)) OVER (%s UNBOUNDED PRECEDING AND 1 PRECEDING) AS $highest FROM (%s)) "+
		"WHERE $kind != %s OR ifNull($state > $highest, 1)", isOpenPredicate, b.formatWindowPrefix(sprintfReserved(", $stretch")), openPeriods, observationEvent)
}

// assignStartTimes sets $at to the event's requested start, $requested, unless that precedes the previous event's $at.
// Such an event is out of order, and gets the later of its own time and the highest requested start so far.
//
// An event is out of order (1) if it requests less than an earlier event did, or (2) if it requests less than the time of an out-of-order predecessor.
// So the state propagates, like a carry bit, from the last event of case 1 until an event that matches neither case.
func (b eventQueryBuilder) assignStartTimes(events string) string {
	requested := sprintfReserved("SELECT %s, $kind, $seen, %s AS $time, multiIf($kind = %s, %s, $kind = %s, $time, $latest) AS $requested FROM (%s)",
		b.formatKeyAliases(), b.floorToScale(sprintfReserved("$seen")), observationEvent, b.floorToScale(sprintfReserved("$state")), absenceEvent, events)
	marked := b.selectWithWindows(requested, sprintfReserved("*, count() OVER $upto AS $n, max($requested) OVER $upto AS $most, "+
		"ifNull($requested < lagInFrame(toNullable(if($kind >= %s, $time, $requested))) OVER $around, 0) AS $follows", observationEvent))
	return b.selectWithWindows(marked, sprintfReserved("%s, $kind, $seen, "+
		"if(maxIf($n, $requested < $most) OVER $upto >= maxIf($n, NOT $follows) OVER $upto, greatest($time, $most), $requested) AS $at", b.formatKeyAliases()))
}

// buildVersionInsert inserts the staged rows that start a version.
func (b eventQueryBuilder) buildVersionInsert() Insert {
	written, from := b.in.listWrittenColumns(), sqltext.QuoteIdent(b.ValidFrom)
	joined := sprintfReserved("(SELECT %s, %s AS $observed FROM %s) AS $old JOIN %s AS $new ON %s AND $observed = $seen",
		sqltext.QuoteIdents(written), b.formatSeconds(b.ObservedAt), b.in.Stage.SQL(), b.selectWorkRows(observationEvent), b.in.formatKeyJoin())
	columns, until := append(slices.Clip(written), b.ValidFrom), b.formatTimestamp(sprintfReserved("$until"))
	retained, definitions := b.defineOpenDefaults(columns)
	if len(retained) == 0 {
		return Insert{Columns: append(columns, b.ValidTo), Select: sprintfReserved("SELECT %s, %s, %s FROM %s", qualifyColumns(oldAlias, written), b.formatTimestamp(sprintfReserved("$at")), until, joined)}
	}
	opened := sprintfReserved("SELECT %s, CAST(%s, %s) AS %s, $until FROM %s",
		sqltext.JoinFunc(written, func(name string) string { return qualifyColumn(oldAlias, name) + " AS " + sqltext.QuoteIdent(name) }),
		b.formatTimestamp(sprintfReserved("$at")), b.columns[b.ValidFrom].Type.FormatLiteral(), from, joined)
	columns = append(columns, retained...)
	return Insert{
		Columns: append(slices.Clip(columns), b.ValidTo),
		Select:  sprintfReserved("SELECT %s, %s FROM (SELECT *, %s FROM (%s))", sqltext.QuoteIdents(columns), until, strings.Join(definitions, ", "), opened),
	}
}

// defineOpenDefaults returns the columns whose DEFAULT depends on ValidTo, and definitions that compute them for a current version.
// Closing a version does not recompute them, so a version that is inserted already closed needs the same values.
func (b eventQueryBuilder) defineOpenDefaults(supplied []string) (retained, definitions []string) {
	dependents := b.in.listDependents(b.ValidTo, func(c ddl.Column) bool { return !slices.Contains(supplied, c.Name) })
	retainedOnClose := b.listRetainedColumns(b.in)
	retained = slices.DeleteFunc(dependents, func(name string) bool { return !slices.Contains(retainedOnClose, name) })
	for _, c := range b.in.Definition.Columns {
		if !slices.Contains(supplied, c.Name) {
			definitions = append(definitions, formatDefault(c)+" AS "+sqltext.QuoteIdent(c.Name))
		}
	}
	return retained, definitions
}
