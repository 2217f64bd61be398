package lease

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

// NewFenceName reserves the name of an insert fence on live, which the run has locked. DropFences, or a sweep of the run, drops it.
func (r Recovery) NewFenceName(live sqltext.TableName) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ownerID == r.RunID && !slices.Contains(r.fencedTables, live) {
		r.fencedTables = append(r.fencedTables, live)
	}
	return fmt.Sprintf("%s%s_%06x", ddl.FencePrefix, r.ownerID, newRecoverySerial())
}

// DropFences drops the run's insert fences.
func (l *Lease) DropFences(ctx context.Context) error {
	l.mu.Lock()
	tables := l.fencedTables
	l.mu.Unlock()
	err := dropFences(ctx, l.Node, l.RunID, tables)
	if err == nil {
		l.mu.Lock()
		l.fencedTables = nil
		l.mu.Unlock()
	}
	return err
}

func dropFences(ctx context.Context, node topology.Node, runID string, tables []sqltext.TableName) error {
	if node.Replication.SupportsExchange() {
		return nil
	}
	for _, name := range tables {
		table, err := catalog.ReadTable(ctx, node.Session, name)
		if err == nil {
			err = node.Exec(ctx, ddl.DropConstraints(name, slices.DeleteFunc(table.Fences, func(fence string) bool { return !strings.HasPrefix(fence, ddl.FencePrefix+runID) }))...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
