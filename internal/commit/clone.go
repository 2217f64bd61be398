package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
	"github.com/chsink/chsink/internal/validate"
)

// Clone links each shard's parts into a candidate, renames the candidates, and then creates the copy's Distributed tables.
// The new name needs no lock, because a rename fails if the name is in use.
type Clone struct {
	migrate.Inspector
	leases         *lease.Group
	source, target string

	hosts        topology.Hosts
	sourceTables []ddl.Table    // indexed by node
	route        topology.Route // the source table's route
}

// PrepareClone checks both names and starts the leases. With several shards, the caller then locks both tables, so that no
// commit is in the copy on only some shards.
func PrepareClone(ctx context.Context, in migrate.Inspector, leases *lease.Group, source, target string) (c *Clone, err error) {
	if in, err = in.ForTable(ctx, source); err != nil { // the copy gets the source's layout
		return nil, err
	}
	if err := slices.Concat(schema.CheckName(target), validate.CheckNameLength(in.LocalTable(target))).Err(report.ErrInvalidTable); err != nil {
		return nil, err
	}
	c = &Clone{Inspector: in, leases: leases, source: source, target: target}
	c.hosts, err = in.ListHosts()
	if err != nil {
		return nil, err
	}
	if err := c.inspectTables(ctx); err != nil {
		return nil, err
	}
	return c, c.ForEachNode(func(node topology.Node) error { return leases.GetLease(node).Start(ctx, new(report.Warnings)) })
}

// Publish creates the copy. It reconciles a rename in doubt under finalCtx.
func (c *Clone) Publish(ctx, finalCtx context.Context) error {
	if c.IsSharded() { // the caller has waited for the lock
		if err := c.inspectTables(ctx); err != nil {
			return err
		}
	}
	shards, err := topology.MapNodes(c.Topology, func(node topology.Node) (*cloneShard, error) {
		s := &cloneShard{publisher: publisher{lease: c.leases.GetLease(node), statement: statement{Action: actionRename, Live: c.LocalTable(c.target)}}, source: c.sourceTables[node.Index]}
		return s, s.buildCandidate(ctx)
	})
	if err != nil {
		return err
	}
	for _, s := range shards {
		if err = c.publishShard(ctx, finalCtx, s); err != nil {
			break
		}
	}
	if c.Cluster == "" {
		return err
	}
	if err == nil {
		err = c.completeOnCluster(ctx)
	}
	// A repeated Clone cannot distinguish a partial copy from another client's table, and so would not complete it.
	if shards = slices.DeleteFunc(shards, func(s *cloneShard) bool { return s.state < inDoubt }); err != nil && len(shards) > 0 {
		return fmt.Errorf("%w: the clone is incomplete; on each host of %s, drop %s and any Distributed table %s over it, and clone again: %w",
			report.ErrOutcomeUnknown, sqltext.JoinFunc(shards, func(s *cloneShard) string { return s.lease.String() }), c.LocalTable(c.target).SQL(), c.Table(c.target).SQL(), err)
	}
	return err
}

// inspectTables reads the source, and returns an error if any host has a table with the target's name.
func (c *Clone) inspectTables(ctx context.Context) (err error) {
	c.route, err = c.readRoute(ctx)
	if err != nil {
		return err
	}
	c.sourceTables, err = topology.MapNodes(c.Topology, func(node topology.Node) (ddl.Table, error) { return c.readSource(ctx, node) })
	if err != nil {
		return err
	}
	return c.hosts.ForEach(func(node topology.Node) error {
		for _, name := range slices.Compact([]sqltext.TableName{c.Table(c.target), c.LocalTable(c.target)}) {
			if uuid, err := catalog.ReadUUID(ctx, node.Session, name); err != nil {
				return err
			} else if uuid != "" {
				return newNameInUseError(name)
			}
		}
		return nil
	})
}

func newNameInUseError(name sqltext.TableName) error {
	return fmt.Errorf("%w: %s exists, and a clone replaces nothing; choose another name, or drop it first, which discards its rows", report.ErrPersistentConflict, name.SQL())
}

func (c *Clone) readRoute(ctx context.Context) (route topology.Route, _ error) {
	distributed, err := c.ReadDistributed(ctx, c.source)
	if err != nil {
		return route, fmt.Errorf("its source %q: %w", c.source, err)
	}
	if distributed = slices.DeleteFunc(distributed, func(t ddl.Table) bool { return !t.Exists }); len(distributed) > 0 {
		route = topology.ParseRoute(distributed[0])
	} else if c.HasDistributed() {
		return route, fmt.Errorf("%w: %s does not exist or is not granted to this user", report.ErrUnknownTable, c.Table(c.source).SQL())
	}
	if route.CheckKey(distributed) != nil {
		return route, fmt.Errorf("%w: the nodes shard %q by different keys; rebuild it with Replace or FullRefresh first", report.ErrSchemaMismatch, c.source)
	}
	return route, nil
}

func (c *Clone) readSource(ctx context.Context, node topology.Node) (source ddl.Table, err error) {
	if err = node.Sync(ctx, c.LocalTable(c.source)); err == nil {
		source, err = catalog.ReadExistingTable(ctx, node.Session, c.LocalTable(c.source))
	}
	if err != nil {
		return source, err
	}
	if !source.Storage.IsMergeTree() {
		return source, fmt.Errorf("%w: %q is a %s, and only the MergeTree family has parts to link; use Materialize", report.ErrSchemaMismatch, source.Name.Name, source.Storage.Engine)
	}
	return source, cmp.Or(node.Replication.CheckClonable(source), c.CheckExchangeable(node, source))
}

func (c *Clone) publishShard(ctx, finalCtx context.Context, s *cloneShard) error {
	switch err := s.lease.ExplainError(ctx, batch{participants: []participant{s}, scheduler: s.lease.Session}.publish(ctx)); {
	case errors.Is(err, report.ErrOutcomeUnknown):
		return reconcileWithTimeout(finalCtx, s, err, func(context.Context) error { return nil })
	case isConcurrentDDLError(err) && !errors.Is(err, lease.ErrSwept):
		return s.wrapError(newNameInUseError(s.statement.Live))
	default:
		return err
	}
}

// completeOnCluster creates the copy on the other replicas and, once they have its rows, its Distributed tables.
func (c *Clone) completeOnCluster(ctx context.Context) error {
	if c.Replication.IsReplicated() && !c.Replication.ReplicatesDDL() {
		if err := c.EnsureReplicas(ctx, c.target); err != nil {
			return err
		}
		if err := c.hosts.ForEach(func(node topology.Node) error { return node.Sync(ctx, c.LocalTable(c.target)) }); err != nil {
			return err
		}
	}
	if !c.HasDistributed() {
		return nil
	}
	return c.EnsureDistributed(ctx, c.target, c.route.WithLocalTable(c.LocalTable(c.target)), false)
}

// cloneShard is a clone's participant on one node. Its candidate does not depend on the target table, so it is never stale.
type cloneShard struct {
	publisher
	source ddl.Table
}

func (s *cloneShard) validate(ctx context.Context) error { return s.lease.RenewIfNeeded(ctx) }
func (s *cloneShard) revalidate(context.Context) error   { return nil }
func (s *cloneShard) discardCandidate(context.Context)   { s.state = sealed }
func (s *cloneShard) finish(context.Context)             { s.state = finished }
func (s *cloneShard) wrapError(err error) error          { return s.lease.WrapError(err) }

func (s *cloneShard) publish(ctx context.Context) error {
	err := s.sendStatement(ctx)
	if err == nil {
		s.state = published
	}
	return err
}

func (s *cloneShard) reconcile(ctx context.Context) error {
	var result outcome
	observed, err := s.fenceAndObserve(ctx, false)
	if err == nil {
		result, err = s.statement.classifyOutcome(observed, transport.IsMissingTableOrColumn(s.sendErr))
	}
	if result == applied {
		s.state = published
	} else if err == nil {
		s.state = ready
	}
	return s.wrapUnresolved(err)
}

func (s *cloneShard) buildCandidate(ctx context.Context) error {
	l, source, keepsRows := s.lease, s.source.Name, s.source.Storage.KeepsAllRows()
	stored, err := catalog.ReadPartsSnapshot(ctx, l.Session, source)
	if err == nil {
		stored, err = rewrite.WaitForMutations(ctx, l.Session, source, stored)
	}
	if err != nil {
		return err
	}
	if len(stored.ListPatchedPartitions()) > 0 { // older servers would silently omit them
		return fmt.Errorf("%w: the table has lightweight updates that a copy of its parts would lose; run ALTER TABLE %s APPLY PATCHES, and try again", report.ErrPersistentConflict, source.SQL())
	}
	candidate, err := l.FillTable(ctx, func(ctx context.Context, table sqltext.TableName) error {
		return l.Exec(ctx, l.Replication.CreateClone(table, s.source), ddl.AttachAll(table, source))
	})
	if err == nil && l.Replication.IsReplicated() && keepsRows { // a replicated table skips a part if it has attached an identical part
		var linked catalog.PartsSnapshot
		if linked, err = catalog.ReadPartsSnapshot(ctx, l.Session, candidate); err == nil && linked.CountRows() < stored.CountRows() {
			return fmt.Errorf("%w: the copy got %d of %d rows, so the source lost rows meanwhile or has identical parts; "+
				"try again, and if the error persists, run OPTIMIZE TABLE %s FINAL first", report.ErrConflict, linked.CountRows(), stored.CountRows(), source.SQL())
		}
	}
	if err == nil {
		err = l.WaitForParts(ctx, candidate, keepsRows)
	}
	if err == nil {
		s.statement.CandidateUUID, err = catalog.ReadUUID(ctx, l.Session, candidate)
		s.statement.Candidate, s.state = candidate, ready
	}
	return err
}
