package mode

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
)

// timeFormatter formats the times of a snapshot with ObservedAt as decimal seconds, which represent every date and timestamp type exactly.
type timeFormatter struct {
	columns          map[string]ddl.Column
	historyColumns   []string // valid_from and valid_to
	observedAtColumn string   // ObservedAt, if it cannot be derived from the history columns
}

// minTime is before every valid time.
const minTime = "toDecimal128('-1000000000000000', 9)"

func (m Snapshot) newTimeFormatter(columns ddl.Columns) timeFormatter {
	f := timeFormatter{columns: columns.IndexByName(), historyColumns: []string{m.ValidFrom, m.ValidTo}}
	if m.startsBeforeObservation() {
		f.observedAtColumn = m.ObservedAt
	}
	return f
}

func (m Snapshot) startsBeforeObservation() bool {
	return m.ObservedAt != "" && m.UpdatedAt != "" && m.UpdatedAt != m.ObservedAt
}

// formatSeconds converts the column name. A date is midnight in the history's time zone. NULL or a missing column is minTime.
func (f timeFormatter) formatSeconds(name string) string {
	value := sqltext.QuoteIdent(name)
	switch f.columns[name].Type.Base().Kind {
	case chtype.Date, chtype.Date32, chtype.DateTime:
		wholeSeconds := chtype.Type{Kind: chtype.DateTime64, Zone: f.columns[f.historyColumns[0]].Type.Base().Zone}
		value = "CAST(" + value + ", " + chtype.Of(chtype.Nullable, wholeSeconds).FormatLiteral() + ")"
	case chtype.DateTime64:
	default:
		return minTime
	}
	return "ifNull(toDecimal128(" + value + ", 9), " + minTime + ")"
}

// formatVersionEnd returns the end time of a stored version, or its start time if the version is current.
func (f timeFormatter) formatVersionEnd() string {
	return "greatest(" + sqltext.JoinFunc(f.historyColumns, f.formatSeconds) + ")"
}

// formatLastRecorded returns the later of formatVersionEnd and the version's observation time.
func (f timeFormatter) formatLastRecorded() string {
	if f.observedAtColumn == "" {
		return f.formatVersionEnd()
	}
	return "greatest(" + f.formatVersionEnd() + ", " + f.formatSeconds(f.observedAtColumn) + ")"
}

func (f timeFormatter) getHistoryScale() int {
	return min(f.columns[f.historyColumns[0]].Type.Base().Scale, f.columns[f.historyColumns[1]].Type.Base().Scale)
}

func (f timeFormatter) floorToScale(seconds string) string {
	return fmt.Sprintf("floor(%s, %d)", seconds, f.getHistoryScale())
}

func (f timeFormatter) formatTimestamp(seconds string) string {
	return fmt.Sprintf("toDateTime64(%s, %d, 'UTC')", seconds, f.getHistoryScale())
}

// BuildStagedPrescanQuery returns a query for the run's observation times, at each of which a key can be absent.
func (m Snapshot) BuildStagedPrescanQuery(in Input) string {
	if m.ObservedAt == "" || !m.CloseMissing {
		return ""
	}
	return sprintfReserved("SELECT toString($time) FROM (SELECT DISTINCT %s AS $time FROM %s)", m.withDefaultNames().newTimeFormatter(in.Definition.Columns).formatSeconds(m.ObservedAt), in.Stage.SQL())
}

// BuildStoredPrescanQuery returns a query for the last time that table records.
func (m Snapshot) BuildStoredPrescanQuery(table Source, columns ddl.Columns) string {
	return "SELECT toString(max(" + m.withDefaultNames().newTimeFormatter(columns).formatLastRecorded() + ")) FROM " + table.SQL() + " HAVING count() > 0"
}

// selectPrescanTimes selects times as $time. They are sent as one string, which is cheap for the server to parse.
func selectPrescanTimes(times []string) string {
	return sprintfReserved("SELECT toDecimal128($text, 9) AS $time FROM (SELECT arrayJoin(splitByWhitespace(%s)) AS $text)", sqltext.QuoteLiteral(strings.Join(times, " ")))
}

// formatMaxTime returns the latest of times, or minTime.
func formatMaxTime(times []string) string {
	var maxSeconds *big.Rat
	for _, text := range times {
		if seconds, ok := new(big.Rat).SetString(text); ok && (maxSeconds == nil || seconds.Cmp(maxSeconds) > 0) {
			maxSeconds = seconds
		}
	}
	if maxSeconds == nil {
		return minTime
	}
	return "toDecimal128('" + maxSeconds.FloatString(9) + "', 9)"
}
