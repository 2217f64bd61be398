package catalog

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// PartEntry is a row of system.parts. A part stays listed as inactive for some minutes after it was merged or removed.
type PartEntry struct {
	Name, Partition                 string
	FirstBlock, LastBlock, RowCount int64
	Active                          bool

	// The remaining fields are set only by ReadNewParts.
	DataVersion int64  // the block number of the latest mutation or patch that the part reflects, or else FirstBlock
	Hash        string // of its files, which a hard link shares
}

// isWritePredicate selects, in system.processes, the statements that can change a table's rows or definition.
const isWritePredicate = "(query_kind LIKE '%Insert%' OR query_kind IN ('Alter', 'Delete', 'Update', 'Drop'))"

// RunningWrite is a running INSERT, or another statement that matches isWritePredicate.
type RunningWrite struct {
	Table sqltext.TableName // Name is empty if the query text cannot be parsed
	Age   time.Duration
}

// NewParts describes the parts that a table has received since a PartsSnapshot.
type NewParts struct {
	UUID          string
	DefinitionSQL string // as in ddl.Table
	Mutations     Mutations
	Parts         []PartEntry    // all active parts, and the unmerged inactive parts that are newer than the snapshot
	RunningWrites []RunningWrite // into any table; an insert that is not listed had ended before Parts was read
}

type NewPartsQuery struct {
	Table          sqltext.TableName
	Since          PartsSnapshot
	Partition      string // if set, only this partition is read
	IncludeRunning bool   // needs SELECT on system.processes
}

// ReadNewParts runs q in one round trip.
func ReadNewParts(ctx context.Context, s *transport.Session, q NewPartsQuery) (result NewParts, err error) {
	ids, scope := slices.Sorted(maps.Keys(q.Since.LastBlocks)), ""
	if q.Partition != "" {
		ids, scope = []string{q.Partition}, " AND partition_id = "+sqltext.QuoteLiteral(q.Partition)
	}
	lastBlock := "-1"
	if len(ids) > 0 {
		blocks := sqltext.JoinFunc(ids, func(id string) string { return strconv.FormatInt(q.Since.GetLastBlock(id), 10) })
		lastBlock = "transform(partition_id, [" + sqltext.QuoteLiterals(ids) + "], CAST([" + blocks + "], 'Array(Int64)'), toInt64(-1))"
	}
	runningInsertsSQL := ""
	if q.IncludeRunning { // the server evaluates a scalar subquery before it reads any table of the outer query
		runningInsertsSQL = `
UNION ALL SELECT 'insert', i.1, i.2, i.3, '', '', '', '', '' FROM (SELECT arrayJoin((SELECT groupArray((current_database, left(query, 2000),
toString(toInt64(ceil(elapsed * 1e6))))) FROM system.processes WHERE ` + isWritePredicate + `)) AS i)`
	}
	err = transport.QueryEach(ctx, s, newSystemQuery(`SELECT 'part', name, partition_id, toString(min_block_number), toString(max_block_number), toString(rows), toString(active),
toString(data_version), hash_of_all_files FROM system.parts WHERE %[1]s%[2]s AND (active OR min_block_number = max_block_number AND max_block_number > %[3]s)
UNION ALL SELECT 'mutations', `+mutationsColumns+`, '', '', '', '' FROM system.mutations WHERE %[1]s
UNION ALL SELECT 'table', toString(uuid), create_table_query, '', '', '', '', '', '' FROM system.tables WHERE %[1]s%[4]s`, formatTablePredicate(q.Table), scope, lastBlock, runningInsertsSQL), func(r *transport.Row) {
		switch r.Text() {
		case "part":
			result.Parts = append(result.Parts, PartEntry{
				Name: r.Text(), Partition: r.Text(), FirstBlock: r.Int(), LastBlock: r.Int(), RowCount: r.Int(), Active: r.Bool(), DataVersion: r.Int(), Hash: r.Text(),
			})
		case "table":
			result.UUID, result.DefinitionSQL = r.Text(), trimCreatePrefix(r.Text())
		case "mutations":
			result.Mutations = readMutations(r)
		default:
			result.RunningWrites = append(result.RunningWrites, RunningWrite{Table: parseWriteTarget(r.Text(), r.Text()), Age: time.Duration(r.Int()) * time.Microsecond})
		}
	})
	if err != nil {
		return NewParts{}, fmt.Errorf("read the parts: %w", err)
	}
	return result, nil
}

const namePattern = `(\w+|"(?:[^"\\]|\\.|"")*"|` + "`(?:[^`\\\\]|\\\\.|``)*`)"

var writePattern = regexp.MustCompile(`(?is)\b(?:INSERT\s+INTO|DELETE\s+FROM|ALTER|UPDATE|TRUNCATE)\s+(?:TABLE\s+)?` + namePattern + `(?:\s*\.\s*` + namePattern + `)?`)

// leadingComments matches the comments before a statement's first keyword.
var leadingComments = regexp.MustCompile(`(?s)^(?:\s*(?:/\*.*?\*/|(?:--|#|//)[^\n]*\n))*`)

// parseWriteTarget returns the table of a RunningWrite, whose text query may be truncated anywhere.
func parseWriteTarget(currentDatabase, query string) sqltext.TableName {
	t := sqltext.TableName{Database: currentDatabase}
	match := writePattern.FindStringSubmatch(leadingComments.ReplaceAllString(query, ""))
	if match == nil {
		return t
	}
	switch names, _ := sqltext.Tokenize(match[1] + " " + match[2]); len(names) {
	case 1:
		t.Name = names[0].Text
	case 2:
		t.Database, t.Name = names[0].Text, names[1].Text
	}
	return t
}
