package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Where tables cannot be exchanged, a commit to several partitions is published one partition at a time. Its record is its commit point.
//
// Invariants:
//   - Each attempt publishes from a table of its own. It creates that table, drops those of all other attempts, and waits for their
//     statement, before it reads the live table. So of two concurrent attempts, at least one fails.
//   - Before its statement, an attempt stores its Replacement in its table's comment, so that the next attempt can check it.
//   - A partition is published only if the live table shows that no attempt has published it.

// PartitionsRecord describes a commit that is published partition by partition.
type PartitionsRecord struct {
	Cluster   string   `json:"cluster"`
	NodeIndex int      `json:"shard"` // from 0
	IDs       []string `json:"ids"`
	IsAppend  bool     `json:"append,omitempty"` // the partitions gain the candidate's rows, and are not replaced
	StoredAt  int64    `json:"stored_at"`        // server time in Unix microseconds
}

// InactivePartLifetime is below the default old_parts_lifetime, for which system.parts lists a part after a merge.
const InactivePartLifetime = 5 * time.Minute

// PublishPartitions publishes the partitions that are not published yet.
func (g Guard) PublishPartitions(ctx context.Context) error {
	var conflict error
	checkAttempt := func(ctx context.Context, r *Replacement) error {
		err := g.CheckReplacement(ctx, r)
		if errors.Is(err, report.ErrPublishedWithConflict) {
			conflict, err = err, nil
		}
		return err
	}
	err := g.repeatUntilStable(ctx, func(ctx context.Context) error {
		candidate, found, err := g.findTable(ctx, g.CandidateUUID)
		if !found { // another attempt has finished the commit
			return cmp.Or(err, g.checkNoRetainedTable(ctx))
		}
		source, err := g.takeOver(ctx, candidate.Name, checkAttempt)
		if err != nil {
			return err
		}
		replacement, cause, err := g.publishFrom(ctx, candidate.Name, source)
		if cause != "" {
			return g.retainTable(ctx, candidate.Name, "the commit is published at most in part, because "+cause, "the commit's version of each of its partitions")
		}
		if err == nil && replacement != nil {
			err = checkAttempt(ctx, replacement)
		}
		if err != nil || conflict != nil { // the tables remain, so that a recovery finds the conflict again
			return err
		}
		return g.Exec(ctx, ddl.DropTables(candidate.Name)) // long afterwards, an attempt could not tell that a partition was attached
	})
	if err == nil {
		return conflict
	}
	return err
}

// attemptComment is the comment of an attempt's table.
type attemptComment struct {
	LiveUUID    string       `json:"live"`
	Replacement *Replacement `json:"replacement,omitempty"`
}

func (g Guard) commentAttempt(source sqltext.TableName, r *Replacement) ddl.Statement {
	comment, _ := json.Marshal(attemptComment{g.LiveUUID, r})
	return ddl.SetComment(source, string(comment))
}

// takeOver creates the attempt's table, and ends all other attempts. It calls check for the Replacement of each.
func (g Guard) takeOver(ctx context.Context, candidate sqltext.TableName, check func(context.Context, *Replacement) error) (source sqltext.TableName, _ error) {
	source, _ = g.NewTablePair()
	g.Adopt(source)
	if err := g.Exec(ctx, ddl.CreateLike(source, candidate), g.commentAttempt(source, nil)); err != nil {
		return source, err
	}
	tables, err := g.ListTables(ctx)
	if err != nil {
		return source, err
	}
	for _, table := range tables {
		var other attemptComment
		if table.Name == source || json.Unmarshal([]byte(table.Comment), &other) != nil || other.LiveUUID != g.LiveUUID {
			continue
		}
		err := g.waitForPublish(ctx) // a logged statement needs its source until it is applied
		if err == nil {
			err = g.Exec(ctx, ddl.DropTables(table.Name))
		}
		if err == nil {
			err = g.waitForPublish(ctx)
		}
		if err == nil && other.Replacement != nil {
			err = check(ctx, other.Replacement)
		}
		if err != nil {
			return source, err
		}
	}
	return source, g.waitForPublish(ctx)
}

func (g Guard) waitForPublish(ctx context.Context) error {
	return lease.WaitForStatement(ctx, g.Node, lease.NewStatementRef(g.Live.Database, g.PublishQueryID(), ""), g.Live)
}

// publishFrom fills source and publishes it. cause is set if the commit cannot be finished.
func (g Guard) publishFrom(ctx context.Context, candidate, source sqltext.TableName) (_ *Replacement, cause string, _ error) {
	replaced, attached, cause, err := g.listUnpublished(ctx, candidate)
	if err != nil || cause != "" || len(replaced)+len(attached) == 0 {
		return nil, cause, err
	}
	live, cause, err := g.followAddedColumns(ctx, candidate, source)
	if err != nil || cause != "" {
		return nil, cause, err
	}
	var links, commands []ddl.PartCommand
	for _, id := range replaced {
		links, commands = append(links, ddl.AttachFrom(candidate, id)), append(commands, ddl.ReplaceFrom(source, id))
	}
	for _, id := range attached {
		links, commands = append(links, ddl.AttachFrom(candidate, id)), append(commands, ddl.AttachFrom(source, id))
	}
	if err := g.Exec(ctx, ddl.ChangeParts(source, links)...); err != nil {
		return nil, "", err
	}
	var replacement *Replacement
	if g.Baseline != "" && len(replaced) > 0 {
		if replacement, cause, err = g.addConcurrentInserts(ctx, live, source, replaced); cause != "" || err != nil {
			return nil, cause, err
		}
	}
	for _, statement := range ddl.ChangeParts(g.Live, commands) {
		_, err := g.Do(ctx, transport.Request{SQL: statement.SQL, Flags: transport.Replace, ID: g.PublishQueryID(), NoRetry: true})
		if code := transport.GetErrorCode(err); code == transport.CodeIncompatibleColumns || code == transport.CodeBadArguments {
			if current, readErr := catalog.ReadExistingTable(ctx, g.Session, g.Live); readErr != nil || !current.Columns.Equal(live.Columns) {
				return nil, "", cmp.Or(readErr, errPartsChanged)
			}
			return nil, fmt.Sprintf("the table was altered since (%v)", err), nil
		} else if err != nil {
			return nil, "", err
		}
	}
	return replacement, "", nil
}

// followAddedColumns adds the columns that the live table has gained to the commit's tables. cause is set after another column change.
func (g Guard) followAddedColumns(ctx context.Context, candidate, source sqltext.TableName) (live ddl.Table, cause string, _ error) {
	names := slices.DeleteFunc([]string{g.Baseline, source.Name, candidate.Name}, func(name string) bool { return name == "" })
	tables, err := catalog.ReadTables(ctx, g.Session, g.Live.Database, append(slices.Clip(names), g.Live.Name))
	live = tables[g.Live.Name]
	for _, name := range names {
		if err != nil || !tables[name].Exists {
			return live, "", cmp.Or(err, errTableGone)
		}
		columns, liveColumns := tables[name].Columns.IndexByName(), live.Columns.IndexByName()
		if slices.ContainsFunc(tables[name].Columns, func(c ddl.Column) bool { return c.IsStored() && !liveColumns[c.Name].Type.Equal(c.Type) }) {
			return live, "a column was changed or removed since", nil
		}
		added := slices.DeleteFunc(slices.Clone(live.Columns), func(c ddl.Column) bool { return columns[c.Name].Name != "" })
		err = g.Exec(ctx, ddl.ColumnChange{Add: added}.BuildStatements(g.Qualify(name))...)
	}
	return live, "", err
}

// listUnpublished returns the partitions to replace and to attach. cause is set if the state of a partition cannot be determined.
func (g Guard) listUnpublished(ctx context.Context, candidate sqltext.TableName) (replaced, attached []string, cause string, _ error) {
	snapshots, err := catalog.ReadPartsSnapshots(ctx, g.Session, g.Live.Database, []string{g.Live.Name, candidate.Name})
	if err != nil {
		return nil, nil, "", err
	}
	linked, err := catalog.ReadLinkedParts(ctx, g.Session, g.Live, candidate)
	if err != nil {
		return nil, nil, "", err
	}
	unixMicros, err := catalog.ReadServerTime(ctx, g.Session)
	if snapshots[g.Live.Name].UUID != g.LiveUUID {
		return nil, nil, "the table was replaced or dropped since", err
	}
	isRecent := time.Duration(unixMicros-g.Partitions.StoredAt)*time.Microsecond < InactivePartLifetime
	for _, id := range g.Partitions.IDs {
		switch g.classifyPartition(id, snapshots[g.Live.Name], snapshots[candidate.Name], linked, isRecent) {
		case mustReplace:
			replaced = append(replaced, id)
		case mustAttach:
			attached = append(attached, id)
		case undetermined:
			cause = "the sink cannot determine whether the partition with the id " + id + " has the commit's rows"
		case isPublished:
		}
	}
	return replaced, attached, cause, err
}

type partitionState int

const (
	isPublished partitionState = iota
	mustReplace
	mustAttach
	undetermined
)

// classifyPartition compares the partition id of live with the record. isRecent says that linked lacks no part because of a merge.
func (r Record) classifyPartition(id string, live, candidate catalog.PartsSnapshot, linked []catalog.LinkedPart, isRecent bool) partitionState {
	before := catalog.PartsSnapshot{Partitions: r.Before}
	current, exists := live.Partitions[id]
	if _, existed := r.Before[id]; existed && !r.Partitions.IsAppend {
		if !exists || current.FirstBlock > before.GetVersion(id) { // no old row remains
			return isPublished
		}
		return mustReplace
	}
	switch {
	case candidate.Partitions[id].RowCount == 0, slices.ContainsFunc(linked, func(p catalog.LinkedPart) bool {
		return p.Partition == id && p.Block > before.GetVersion(id) && exists && p.Block >= current.FirstBlock
	}):
		return isPublished
	case isRecent, live.GetVersion(id) == before.GetVersion(id):
		return mustAttach
	}
	return undetermined
}

// addConcurrentInserts fences the partitions ids, and adds to source the rows that they have gained since the baseline.
func (g Guard) addConcurrentInserts(ctx context.Context, live ddl.Table, source sqltext.TableName, ids []string) (_ *Replacement, cause string, _ error) {
	var fence Fence
	if err := g.FenceInserts(ctx, &fence, live, ids...); err != nil {
		return nil, "", err
	}
	var replacement *Replacement
	var validated catalog.PartsSnapshot
	removedFrom, err := g.withComparer(ctx, live, func(id string) bool { return slices.Contains(ids, id) }, func(c rowComparer) (err error) {
		for _, query := range c.listInsertedRowQueries() {
			if err := g.Exec(ctx, ddl.InsertSelect(source, live.Columns.FilterNames(ddl.Column.IsStored), query)); err != nil {
				return err
			}
		}
		if err := g.FenceInserts(ctx, &fence, live, ids...); err != nil { // the comparison can take long
			return err
		}
		logIndex, err := catalog.ReadLogIndex(ctx, g.Session, g.Live)
		if err == nil {
			err = g.Sync(ctx, g.Live)
		}
		if err == nil {
			validated, err = catalog.ReadPartsSnapshot(ctx, g.Session, g.Live) // withComparer then verifies that the parts are unchanged
		}
		replacement = NewReplacement(validated, logIndex, ids...)
		return err
	})
	if err == nil && removedFrom != "" {
		validated, err = catalog.ReadPartsSnapshot(ctx, g.Session, g.Live)
	}
	if err != nil {
		return nil, "", err
	}
	if removedFrom != "" || validated.PendingMutation != "" {
		return nil, "the rest would undo " + describeRemoval(removedFrom, validated.Mutations, g.LastMutationID), nil
	}
	return replacement, "", g.Exec(ctx, g.commentAttempt(source, replacement))
}
