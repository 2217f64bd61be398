package migrate

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/poll"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqlcast"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// Some widenings, such as Int64 to Float64, are exact only for some values. Other clients must not add another value between
// the check of the stored values and the ALTER, so a constraint rejects such values during that time.

const (
	wideningConstraintLifetime = time.Hour // the constraint remains if the process dies
	olderInsertTimeout         = time.Minute
)

// AlterLiveTable calls alter, which must run the statements of the change that it gets, on n's table live.
func AlterLiveTable(ctx context.Context, servers *topology.Topology, n topology.Node, live ddl.Table, change ddl.ColumnChange, alter func(ddl.ColumnChange) error) error {
	var predicates []string
	columns := live.Columns.IndexByName()
	for _, to := range change.Modify {
		from := columns[change.FindFormerName(to.Name)]
		if predicate := sqlcast.BuildLossyPredicate(sqltext.QuoteIdent(from.Name), from.Type, to.Type); predicate != "" && from.IsStored() {
			predicates = append(predicates, predicate)
		}
	}
	if len(predicates) == 0 {
		return alter(change)
	}
	predicate := strings.Join(predicates, " OR ")
	change.DropConstraint = fmt.Sprintf("%swidening_%08x", ddl.ReservedPrefix, crc32.ChecksumIEEE([]byte(predicate)))
	err := constrainAndCheck(ctx, servers, n, live, change, predicate)
	if err == nil {
		err = alter(change)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = n.Exec(ctx, ddl.DropConstraints(live.Name, []string{change.DropConstraint})...) // it expires otherwise
	}
	return err
}

func constrainAndCheck(ctx context.Context, servers *topology.Topology, n topology.Node, live ddl.Table, change ddl.ColumnChange, predicate string) error {
	ctx, cancel := context.WithTimeout(ctx, wideningConstraintLifetime-time.Minute)
	defer cancel()
	unixMicros, err := catalog.ReadServerTime(ctx, n.Session)
	if err == nil {
		err = n.Exec(ctx, ddl.ConstrainValues(live.Name, change.DropConstraint, predicate, unixMicros/1e6+int64(wideningConstraintLifetime.Seconds())))
	}
	if err == nil {
		err = servers.WaitForFence(ctx, n, live.Name, change.DropConstraint)
	}
	if err == nil {
		err = waitForOlderInserts(ctx, servers.NewShardQuerier(n), live.Name)
	}
	if err == nil {
		err = n.Sync(ctx, live.Name)
	}
	if err != nil {
		return err
	}
	return CheckLosslessCast(ctx, n.Session, live.Name, live.Columns, change)
}

// waitForOlderInserts waits for the running inserts into table. It returns at once if the user may not list them.
func waitForOlderInserts(ctx context.Context, queryReplicas catalog.ReplicaQuerier, table sqltext.TableName) error {
	startedAt, poller := time.Now(), poll.Poller{Interval: 5 * time.Millisecond, MaxInterval: 500 * time.Millisecond}
	for minAge := time.Duration(0); minAge < olderInsertTimeout; minAge = time.Since(startedAt) {
		running, err := catalog.ListReplicaWrites(ctx, queryReplicas)
		if transport.GetErrorCode(err) == transport.CodeAccessDenied {
			return nil
		}
		if err != nil || !slices.ContainsFunc(running, func(r catalog.RunningWrite) bool { return r.Table == table && r.Age >= minAge }) {
			return err
		}
		if err := poller.Wait(ctx); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: an insert of another client has run for over %v, and may add a value that the widened column cannot represent; "+
		"repeat the run when it has ended", report.ErrConflict, olderInsertTimeout)
}
