package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Partition summarizes a partition's active parts. Its JSON form is stored in the record of a stream's commit.
type Partition struct {
	FirstBlock int64 `json:"first_block"`
	Version    int64 `json:"version"` // increased by every insert, mutation and replacement, but not by merges
	RowCount   int64 `json:"rows"`

	MinDataVersion, MaxDataVersion int64 `json:"-"` // the range of its parts' data versions
}

// Mutations summarizes a table's rows in system.mutations. The server keeps the latest finished mutations.
type Mutations struct {
	PendingMutation string // the command of an unfinished mutation, if any
	MutationError   string // the latest failures of the unfinished mutations, if any
	LastMutationID  string
	LastMutation    string // its command
}

const mutationsColumns = "anyIf(command, NOT is_done), arrayStringConcat(groupArrayIf(latest_fail_reason, NOT is_done)), " +
	"argMax(mutation_id, (length(mutation_id), mutation_id)), argMax(command, (length(mutation_id), mutation_id))"

func readMutations(r *transport.Row) Mutations {
	return Mutations{PendingMutation: r.Text(), MutationError: r.Text(), LastMutationID: r.Text(), LastMutation: r.Text()}
}

// PartsSnapshot summarizes a table's parts at one time.
type PartsSnapshot struct {
	UUID       string // empty if there is no such table
	Partitions map[string]Partition
	LastBlocks map[string]int64 // by partition, the highest block number, including inactive and empty parts
	Mutations

	blockRanges map[string][][2]int64 // of a replicated table: by partition, the first and last block of each active part
	mayHaveRows bool                  // system.tables counts rows in the table, or has not loaded it
}

func formatTablePredicate(t sqltext.TableName) string {
	return "database = " + sqltext.QuoteLiteral(t.Database) + " AND table = " + sqltext.QuoteLiteral(t.Name)
}

// ReadPartsSnapshot reads the snapshot of t. It needs SELECT on system.parts and system.mutations.
func ReadPartsSnapshot(ctx context.Context, s *transport.Session, t sqltext.TableName) (PartsSnapshot, error) {
	snapshots, err := ReadPartsSnapshots(ctx, s, t.Database, []string{t.Name})
	return snapshots[t.Name], err
}

// ReadPartsSnapshots is ReadPartsSnapshot for several tables of a database, in one query. It returns them by name.
// It fails for a table that has rows and no entry in system.parts, which the caller would otherwise treat as empty.
func ReadPartsSnapshots(ctx context.Context, s *transport.Session, database string, names []string) (map[string]PartsSnapshot, error) {
	const maxAttempts = 4 // the two system tables are read at different times, so a concurrent write can make them disagree
	for attempt := 1; ; attempt++ {
		snapshots, err := queryPartsSnapshots(ctx, s, database, names)
		unlisted := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !snapshots[name].mayHaveRows || len(snapshots[name].Partitions) > 0
		})
		if err != nil || len(unlisted) == 0 {
			return snapshots, err
		}
		for _, name := range unlisted {
			table := sqltext.TableName{Database: database, Name: name}
			if attempt == maxAttempts {
				return nil, NewUnlistedPartsError(table)
			}
			// The query makes the server load a lazily loaded table.
			if _, err := CountRows(ctx, s, transport.TableScan, table.SQL()); err != nil && !transport.IsMissingTableOrColumn(err) {
				return nil, err
			}
		}
	}
}

func NewUnlistedPartsError(table sqltext.TableName) error {
	return fmt.Errorf("%w: system.parts does not list all rows of %[2]s, which happens after a restart in a database with lazy_load_tables = 1; "+
		"run DETACH TABLE %[2]s and ATTACH TABLE %[2]s, or use a database without that setting", transport.ErrUnsupportedServer, table.SQL())
}

const mayHaveRowsPredicate = "engine = '" + unloadedEngine + "' OR endsWith(engine, 'MergeTree') AND ifNull(total_rows, 0) > 0"

func queryPartsSnapshots(ctx context.Context, s *transport.Session, database string, names []string) (map[string]PartsSnapshot, error) {
	snapshots := map[string]PartsSnapshot{}
	for _, name := range names {
		snapshots[name] = PartsSnapshot{Partitions: map[string]Partition{}, LastBlocks: map[string]int64{}, blockRanges: map[string][][2]int64{}}
	}
	err := transport.QueryEach(ctx, s, newSystemQuery(`SELECT table, partition_id, toString(max(max_block_number)), toString(minIf(min_block_number, active AND rows > 0 AS holds)),
toString(maxIf(greatest(max_block_number, toInt64(data_version)), holds)), toString(sumIf(rows, holds)), toString(minIf(data_version, holds)), toString(maxIf(data_version, holds)),
toString(groupArrayIf([min_block_number, max_block_number], active AND match(engine, '^(Replicated|Shared)')))
FROM system.parts WHERE %[1]s GROUP BY table, partition_id
UNION ALL SELECT table, '', `+mutationsColumns+`, '', '', '' FROM system.mutations WHERE %[1]s GROUP BY table
UNION ALL SELECT table, '.', toString(uuid), toString(%[2]s), '', '', '', '', '' FROM system.tables WHERE %[1]s`,
		"database = "+sqltext.QuoteLiteral(database)+" AND table "+formatNameMatch(names), mayHaveRowsPredicate), func(r *transport.Row) {
		name := r.Text()
		if c, queried := snapshots[name]; queried { // a table that is being renamed can show under its new name
			c.readRow(r)
			snapshots[name] = c
		}
	})
	if transport.GetErrorCode(err) == transport.CodeAccessDenied {
		return nil, fmt.Errorf("read system.parts and system.mutations, on which this mode needs SELECT: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("read system.parts and system.mutations: %w", err)
	}
	return snapshots, nil
}

func (c *PartsSnapshot) readRow(r *transport.Row) {
	switch id := r.Text(); id {
	case "":
		c.Mutations = readMutations(r)
	case ".":
		c.UUID, c.mayHaveRows = r.Text(), r.Bool()
	default:
		c.LastBlocks[id] = r.Int()
		if p := (Partition{FirstBlock: r.Int(), Version: r.Int(), RowCount: r.Int(), MinDataVersion: r.Int(), MaxDataVersion: r.Int()}); p.RowCount > 0 {
			c.Partitions[id] = p
		}
		var ranges [][2]int64
		if json.Unmarshal([]byte(r.Text()), &ranges) == nil && len(ranges) > 0 {
			c.blockRanges[id] = ranges
		}
	}
}

// GetLastBlock returns a number below the block number of every part that partition id has received since c.
func (c PartsSnapshot) GetLastBlock(id string) int64 {
	if block, listed := c.LastBlocks[id]; listed {
		return block
	}
	return -1
}

// GetVersion returns the version of partition id, or -1 if the partition has no rows: a replicated table numbers blocks from 0.
func (c PartsSnapshot) GetVersion(id string) int64 {
	if p, found := c.Partitions[id]; found {
		return p.Version
	}
	return -1
}

// hasOutOfOrderBlock reports whether partition id may have received a block below its version: replicas commit blocks out of order.
func (c PartsSnapshot) hasOutOfOrderBlock(current PartsSnapshot, id string) bool {
	countBlocksUpToVersion := func(ranges [][2]int64) (blocks int64) {
		for _, blockRange := range ranges {
			blocks += max(0, min(blockRange[1], c.GetVersion(id))-blockRange[0]+1)
		}
		return blocks
	}
	return c.blockRanges[id] != nil && countBlocksUpToVersion(current.blockRanges[id]) > countBlocksUpToVersion(c.blockRanges[id])
}

// IsPatch reports whether partition id holds lightweight updates instead of rows.
func IsPatch(id string) bool { return strings.HasPrefix(id, "patch-") }

// ListPatchedPartitions lists the partitions with lightweight updates that are not yet applied to their parts.
func (c PartsSnapshot) ListPatchedPartitions() (ids []string) {
	for id, patch := range c.Partitions {
		_, patched, _ := strings.Cut(strings.TrimPrefix(id, "patch-"), "-") // patch-<hash of its columns>-<partition>
		if p, found := c.Partitions[patched]; IsPatch(id) && found && p.MinDataVersion < patch.MaxDataVersion {
			ids = append(ids, patched)
		}
	}
	return ids
}

// CountRows counts the table's rows, including those that a lightweight delete hides.
func (c PartsSnapshot) CountRows() (total int64) {
	for id, p := range c.Partitions {
		if !IsPatch(id) {
			total += p.RowCount
		}
	}
	return total
}

// ListPartitionIDs lists the partitions that hold rows, in order.
func (c PartsSnapshot) ListPartitionIDs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Partitions)), IsPatch)
}

// IsAppendOnly reports whether only later inserts and merges can have changed partition id between c and current.
func (c PartsSnapshot) IsAppendOnly(current PartsSnapshot, id string, mergesKeepRows bool) bool {
	before, existed := c.Partitions[id]
	after, exists := current.Partitions[id]
	return !existed || exists && after.FirstBlock == before.FirstBlock && after.MinDataVersion <= before.Version && (!mergesKeepRows || after.RowCount >= before.RowCount) && !c.hasOutOfOrderBlock(current, id)
}

// ListChangedPartitions lists the partitions that differ in current. Unless mergesKeepRows, a different row count alone is not a change.
func (c PartsSnapshot) ListChangedPartitions(current PartsSnapshot, mergesKeepRows bool) []string {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(c.Partitions)), maps.Keys(current.Partitions))
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool {
		return c.GetVersion(id) == current.GetVersion(id) && (!mergesKeepRows || c.Partitions[id].RowCount == current.Partitions[id].RowCount) && !c.hasOutOfOrderBlock(current, id)
	})
}

// FindColumnsMissingInParts returns the columns for which an active part of t may have no values. It returns all columns
// if the user may not read system.parts_columns, or if that table does not list the parts of t.
func FindColumnsMissingInParts(ctx context.Context, s *transport.Session, t sqltext.TableName, columns []string) ([]string, error) {
	if len(columns) == 0 {
		return nil, nil
	}
	missing, err := transport.QueryAll(ctx, s, newSystemQuery("SELECT missing FROM (SELECT count() AS part_count, groupArrayIntersect(names) AS in_every_part FROM "+
		"(SELECT groupArray(column) AS names FROM system.parts_columns WHERE %[1]s AND active AND rows > 0 GROUP BY name)) "+
		"ARRAY JOIN arrayFilter(name -> NOT has(in_every_part, name), [%[2]s]) AS missing "+
		"WHERE part_count > 0 OR ifNull((SELECT countIf(%[3]s) FROM system.tables WHERE %[1]s), 0) > 0", formatTablePredicate(t), sqltext.QuoteLiterals(columns), mayHaveRowsPredicate), (*transport.Row).Text)
	if transport.GetErrorCode(err) == transport.CodeAccessDenied {
		return columns, nil
	}
	return missing, err
}

// Part is an active part with rows.
type Part struct {
	Name, Partition string
	RowCount        int64
	IsWide          bool // the part has separate files for each column, as large parts do
}

// ReadParts lists a table's parts by partition, oldest first.
func ReadParts(ctx context.Context, s *transport.Session, t sqltext.TableName) ([]Part, error) {
	return transport.QueryAll(ctx, s, newSystemQuery("SELECT name, partition_id, toString(rows), toString(part_type = 'Wide') FROM system.parts "+
		"WHERE %s AND active AND rows > 0 ORDER BY partition_id, min_block_number", formatTablePredicate(t)),
		func(r *transport.Row) Part {
			return Part{Name: r.Text(), Partition: r.Text(), RowCount: r.Int(), IsWide: r.Bool()}
		})
}

// DetachedParts names one part that a user has detached from a table, and one that the server has detached, for example as broken.
type DetachedParts struct{ ByUser, ByServer string }

// FindDetachedParts returns a zero result without SELECT on system.detached_parts.
func FindDetachedParts(ctx context.Context, s *transport.Session, t sqltext.TableName) (DetachedParts, error) {
	parts, err := transport.QueryOne(ctx, s, newSystemQuery("SELECT ifNull(anyIf(name, reason = ''), ''), ifNull(anyIf(name, reason != ''), '') FROM system.detached_parts WHERE %s", formatTablePredicate(t)),
		func(r *transport.Row) DetachedParts { return DetachedParts{ByUser: r.Text(), ByServer: r.Text()} })
	if transport.GetErrorCode(err) == transport.CodeAccessDenied {
		return DetachedParts{}, nil
	}
	return parts, err
}

// CheckSystemTablesReadable returns the server's error if the user lacks SELECT on one of the system tables names.
func CheckSystemTablesReadable(ctx context.Context, s *transport.Session, names ...string) error {
	var selects []string
	for _, name := range names {
		selects = append(selects, "SELECT '' FROM system."+name+" WHERE 0")
	}
	_, err := s.Do(ctx, newSystemQuery("%s", strings.Join(selects, " UNION ALL ")))
	return err
}

// LinkedPart is a part that has the same files as a part of another table.
type LinkedPart struct {
	Partition       string
	Block, RowCount int64
}

// ReadLinkedParts finds the parts of t that may be hard links to parts of source. Each link has a new block number, and
// stays listed for some minutes after it was merged or removed.
func ReadLinkedParts(ctx context.Context, s *transport.Session, t, source sqltext.TableName) ([]LinkedPart, error) {
	return transport.QueryAll(ctx, s, newSystemQuery("SELECT DISTINCT partition_id, toString(min_block_number), toString(rows) "+
		"FROM system.parts WHERE %s AND rows > 0 AND min_block_number = max_block_number AND "+
		"hash_of_all_files IN (SELECT hash_of_all_files FROM system.parts WHERE %s)", formatTablePredicate(t), formatTablePredicate(source)),
		func(r *transport.Row) LinkedPart {
			return LinkedPart{Partition: r.Text(), Block: r.Int(), RowCount: r.Int()}
		})
}

// HasEmptyPart reports whether t lists an empty, unmutated part with the partition and the block number of one of parts.
func HasEmptyPart(ctx context.Context, s *transport.Session, t sqltext.TableName, parts []LinkedPart) (bool, error) {
	blocks := sqltext.JoinFunc(parts, func(p LinkedPart) string { return fmt.Sprintf("(%s, %d)", sqltext.QuoteLiteral(p.Partition), p.Block) })
	return queryExists(ctx, s, "system.parts WHERE %s AND rows = 0 AND data_version = min_block_number AND max_block_number = min_block_number "+
		"AND (partition_id, min_block_number) IN [%s]", formatTablePredicate(t), blocks)
}
