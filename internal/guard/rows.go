package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/poll"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

const (
	digestColumn    = ddl.ReservedPrefix + "digest"
	partitionColumn = ddl.ReservedPrefix + "partition"
	signColumn      = ddl.ReservedPrefix + "sign"
	extraColumn     = ddl.ReservedPrefix + "extra"
)

// rowComparer builds the queries that compare the rows of source with those of its baseline.
type rowComparer struct {
	source    ddl.Table
	baseline  sqltext.TableName
	isMutated bool // a mutation or a lightweight update may have changed rows of source
	partDiff
}

func formatDigest(t ddl.Table, columns []string) string {
	return mode.Input{Definition: schema.NewTableDefinition(t)}.FormatDigest(columns)
}

// formatKeyDigest hashes the sorting key, by which a ReplacingMergeTree identifies a row.
func formatKeyDigest(t ddl.Table) string {
	return "sipHash128(formatRow('RowBinary', " + t.Storage.FormatSortingKey() + "))"
}

// formatRowDigest omits the columns that a TTL resets during a merge.
func (c rowComparer) formatRowDigest() string {
	withTTL := c.source.ListColumnsWithTTL()
	return formatDigest(c.source, c.source.Columns.FilterNames(func(column ddl.Column) bool { return column.IsStored() && !slices.Contains(withTTL, column.Name) }))
}

// formatRows returns the FROM clause for the rows of parts that match filter, without those that a merge would replace.
func (c rowComparer) formatRows(table sqltext.TableName, parts []string, filter string) string {
	return fmt.Sprintf(" FROM %s WHERE _part IN (%s) AND %s%s", table.SQL(), sqltext.QuoteLiterals(append([]string{""}, parts...)), filter, mode.FormatReplacingClause(c.source.Storage))
}

// formatSignedRows returns a query with the sign 1 for each row of changedParts, and -1 for each row of baselineParts that matches filter.
func (c rowComparer) formatSignedRows(digest, filter string) string {
	selected := fmt.Sprintf("SELECT %s AS %s, CAST(_partition_id, 'String') AS %s, ", digest, digestColumn, partitionColumn)
	return fmt.Sprintf("((%[1]s1 AS %[2]s%[3]s) UNION ALL (%[1]s-1 AS %[2]s%[4]s))",
		selected, signColumn, c.formatRows(c.source.Name, c.changedParts, "1"), c.formatRows(c.baseline, c.baselineParts, filter))
}

// formatRemovedRowQuery selects the partition of one row that source has lost, other than through its engine or a TTL.
func (c rowComparer) formatRemovedRowQuery() string {
	digest, isUnexpired := c.formatRowDigest(), []string{"1"}
	if c.source.Storage.CombinesRows() && !c.isMutated {
		digest = formatKeyDigest(c.source)
	}
	for _, rule := range sqltext.SplitList(c.source.Storage.TTL) {
		if _, _, keepsRow := sqltext.CutAtKeyword(rule, "TO", "RECOMPRESS", "GROUP"); keepsRow && sqltext.ContainsWord(rule, "GROUP") {
			break // the remaining items may belong to this GROUP BY, whose rows cannot be compared
		} else if !keepsRow {
			expiry, _, _ := sqltext.CutAtKeyword(rule, "DELETE", "WHERE")
			isUnexpired = append(isUnexpired, "("+expiry+") > now()")
		}
	}
	return fmt.Sprintf("SELECT %[1]s FROM %[2]s GROUP BY %[1]s, %[3]s HAVING sum(%[4]s) < 0 LIMIT 1",
		partitionColumn, c.formatSignedRows(digest, strings.Join(isUnexpired, " AND ")), digestColumn, signColumn)
}

// listInsertedRowQueries returns queries for the concurrently inserted rows, with all stored columns of source.
func (c rowComparer) listInsertedRowQueries() (queries []string) {
	columns, digest := sqltext.QuoteIdents(c.source.Columns.FilterNames(ddl.Column.IsStored)), c.formatRowDigest()
	if len(c.newParts) > 0 {
		queries = append(queries, "SELECT "+columns+c.formatRows(c.source.Name, c.newParts, "1"))
	}
	if len(c.changedParts) == 0 {
		return queries
	}
	counts := fmt.Sprintf("SELECT %[1]s, sum(%[2]s) AS %[3]s FROM %[4]s GROUP BY %[1]s HAVING %[3]s > 0", digestColumn, signColumn, extraColumn, c.formatSignedRows(digest, "1"))
	return append(queries, fmt.Sprintf("SELECT %[1]s FROM (SELECT %[1]s, %[2]s AS %[3]s%[4]s) AS %[3]s_rows JOIN (%[5]s) AS %[3]s_counts USING (%[3]s) "+
		"QUALIFY row_number() OVER (PARTITION BY %[3]s) <= %[6]s", columns, digest, digestColumn, c.formatRows(c.source.Name, c.changedParts, "1"), counts, extraColumn))
}

// errPartsChanged means that a merge has renamed parts while queries selected them by name.
var errPartsChanged = errors.New("the table's parts changed while its rows were compared")

// withComparer calls use with a comparer for the partitions of source that isSelected accepts. removedFrom is the id of a partition
// in which source has lost or changed a row; use is then not called. The result is valid unless the error is errPartsChanged.
func (g Guard) withComparer(ctx context.Context, source ddl.Table, isSelected func(id string) bool, use func(rowComparer) error) (removedFrom string, _ error) {
	c := rowComparer{source: source, baseline: g.Qualify(g.Baseline)}
	if err := g.Sync(ctx, source.Name, c.baseline); err != nil {
		return "", err
	}
	baseline, err := catalog.ReadNewParts(ctx, g.Session, catalog.NewPartsQuery{Table: c.baseline})
	if err == nil && baseline.UUID == "" {
		err = errTableGone
	}
	if err != nil {
		return "", err
	}
	parts := partComparer{before: maps.Clone(g.Before), storage: source.Storage, isReplicated: g.Replication.IsReplicated()}
	maps.DeleteFunc(parts.before, func(id string, _ catalog.Partition) bool { return !catalog.IsPatch(id) && !isSelected(id) })
	readDiff := func() (partDiff, error) {
		current, err := catalog.ReadNewParts(ctx, g.Session, catalog.NewPartsQuery{Table: source.Name})
		if err == nil && current.UUID != source.UUID {
			err = errTableGone
		}
		c.isMutated = current.Mutations.LastMutationID != g.LastMutationID || slices.ContainsFunc(current.Parts, func(p catalog.PartEntry) bool {
			return catalog.IsPatch(p.Partition) && p.Active && p.LastBlock > g.Before[p.Partition].Version
		})
		return parts.computeDiff(slices.DeleteFunc(current.Parts, func(p catalog.PartEntry) bool { return !catalog.IsPatch(p.Partition) && !isSelected(p.Partition) }), baseline.Parts), err
	}
	diff, err := readDiff()
	c.partDiff = diff
	if err == nil && len(c.baselineParts) > 0 {
		removedFrom, _, err = transport.QueryFirst(ctx, g.Session, transport.NewQuery(transport.ModeQuery, c.formatRemovedRowQuery()), (*transport.Row).Text)
	}
	if err == nil && removedFrom == "" {
		err = use(c)
	}
	if err != nil {
		return "", err
	}
	after, err := readDiff()
	if err == nil && !reflect.DeepEqual(after, c.partDiff) {
		err = errPartsChanged
	}
	return removedFrom, err
}

// errTableGone means that another process has renamed or dropped a table of the record, because it does the same work.
var errTableGone = errors.New("another process has taken over the tables of the commit")

// maxAttempts limits the repeats after errPartsChanged or errTableGone.
const maxAttempts = 8

// repeatUntilStable retries attempt, also after a merge or another process has interfered.
func (g Guard) repeatUntilStable(ctx context.Context, attempt func(context.Context) error) (err error) {
	poller := poll.Poller{Interval: 20 * time.Millisecond, MaxInterval: time.Second, Jitter: 0.5}
	for range maxAttempts {
		err = g.Retry(ctx, attempt)
		if !errors.Is(err, errPartsChanged) && !errors.Is(err, errTableGone) && !transport.IsMissingTableOrColumn(err) || poller.Wait(ctx) != nil {
			break
		}
	}
	return err
}
