package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// A table's checks read a preview of the whole table.
//
// Invariants:
//   - No build is published unless the checks have passed on a preview of that build and of the other shards' builds.
//   - A checked build is stale once the live table differs from its preview. Other clients' inserts make it stale only a few
//     times; after that they are ordered after the commit.
//   - Once a shard is published, or a stream's commit is recorded, nothing is checked again.

// hasPendingChecks reports whether a check can still fail the table's commit.
func (t *Table) hasPendingChecks() bool {
	return !t.isIrrevocable && len(t.request.Checks) > 0 && t.shards[0].state <= ready
}

func (t *Table) disableChecks() { t.isIrrevocable = true }

// repeatStaleChecks runs the checks again if the table has changed since they passed. The caller holds the lock.
func (t *Table) repeatStaleChecks(ctx context.Context) error {
	if !t.hasPendingChecks() {
		return nil
	}
	err := ignoreStale(t.forEachReadyShard(ctx, func(s *shard) error { _, err := s.validateCandidate(ctx); return err }))
	if err != nil {
		return err
	}
	for range maxBuilds {
		if err = t.ensureChecksPassed(ctx); !errors.Is(err, errStale) {
			return err
		}
	}
	return newContentionError(err)
}

// ensureChecksPassed builds a candidate for every shard and runs the checks on the candidates. Its error may be errStale.
func (t *Table) ensureChecksPassed(ctx context.Context) error {
	if !t.hasPendingChecks() {
		return nil
	}
	err := t.forEachShard(func(s *shard) error { return s.ensureCandidate(ctx) })
	if err != nil || !slices.ContainsFunc(t.shards, func(s *shard) bool { return s.build.checkedOn == nil }) {
		return err
	}
	var preview sqltext.TableName
	snapshots := make([]catalog.PartsSnapshot, len(t.shards))
	err = t.Inspector.Entry.Retry(ctx, func(ctx context.Context) (err error) { preview, err = t.createPreview(ctx, snapshots); return err })
	if err == nil {
		err = t.runChecks(ctx, preview)
	}
	if err != nil {
		return t.Leases.ExplainError(ctx, err)
	}
	t.checkPassCount++
	for _, s := range t.shards {
		s.build.checkedOn = &snapshots[s.Index]
	}
	return nil
}

func (t *Table) forEachReadyShard(ctx context.Context, step func(*shard) error) error {
	return t.forEachShard(func(s *shard) error {
		if s.state != ready {
			return nil
		}
		return discardIfStale(ctx, s, step(s))
	})
}

// validateChecksCurrent returns errStale if the checks passed on other stored rows than those of current.
func (s *shard) validateChecksCurrent(current catalog.PartsSnapshot) error {
	checkedOn, keepsRows := s.build.checkedOn, s.build.Live.Storage.KeepsAllRows()
	if checkedOn == nil || s.shared.isIrrevocable || !s.KeepsStoredRows() {
		return nil
	}
	changed := checkedOn.ListChangedPartitions(current, keepsRows)
	if s.shared.checkPassCount > rewrite.MaxCatchUpRounds {
		changed = slices.DeleteFunc(changed, func(id string) bool { return checkedOn.IsAppendOnly(current, id, keepsRows) })
	}
	if len(changed) > 0 || current.UUID != checkedOn.UUID || current.PendingMutation != "" {
		return fmt.Errorf("%w: its checks have not seen its current rows", errStale)
	}
	return nil
}

// runChecks runs every check, so that one error lists all failures.
func (t *Table) runChecks(ctx context.Context, preview sqltext.TableName) error {
	definition, from := t.shards[t.Inspector.Entry.Index].build.Input.Definition, preview.SQL()
	if definition.Storage.CombinesRows() {
		from += " FINAL"
	}
	var failures report.Problems
	var failedNames []string
	for _, check := range t.request.Checks {
		check.Query = t.Inspector.RewriteForEntry(check.Query)
		var failure string
		err := t.Inspector.SyncQueriedTables(ctx, check.Query)
		if err == nil {
			failure, err = t.runCheck(ctx, check.FormatFromExpression(from, definition.Columns))
		}
		if err != nil {
			return report.Annotate(fmt.Errorf("check %q could not run, so the table is not published: %w", check.Name, err), "check %q", check.Name)
		}
		if failure != "" {
			failures.Addf("%q %s", check.Name, failure)
			failedNames = append(failedNames, check.Name)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return fmt.Errorf("%w; the table is not published; fix the rows or the check, and run it again%s",
		report.Annotate(failures.Err(report.ErrCheckFailed), "checks %q", failedNames),
		report.HintIf(t.keepsPreview, "; until Abort or Close, read the candidate FROM "+from))
}

// The limits for the rows that the error of a check shows.
const maxShownRows, maxShownRowLength = 5, 500

// runCheck describes the rows of the FROM expression from, or returns "" if there are none. It reads the rows only after counting them.
func (t *Table) runCheck(ctx context.Context, from string) (failure string, _ error) {
	session := t.Inspector.Entry.Session
	newQuery := func(sql string) transport.Request {
		return transport.Request{SQL: sql, Flags: transport.GlobalWith}.AsUserQuery(t.Inspector.Database)
	}
	rowCount, err := transport.QueryOne(ctx, session, newQuery("SELECT toString(count()) FROM "+from), (*transport.Row).Int)
	if err != nil || rowCount == 0 {
		return "", err
	}
	rows, err := transport.QueryAll(ctx, session, newQuery(fmt.Sprintf("SELECT leftUTF8(formatRowNoNewline('JSONEachRow', *), %d) FROM (SELECT * FROM %s LIMIT %d)",
		maxShownRowLength, from, maxShownRows)), (*transport.Row).Text)
	if err != nil { // the check has failed regardless
		rows = []string{fmt.Sprintf("(the rows could not be read: %v)", err)}
	}
	return fmt.Sprintf("returned %d row%s: %s%s", rowCount, report.HintIf(rowCount > 1, "s"), strings.Join(rows, ", "), report.HintIf(rowCount > maxShownRows, ", …")), nil
}
