package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/transport"
)

// FindTombstoneRequirements lists the columns that a delete row must supply, so that no TTL removes the row early and no constraint fails.
func (in Inspector) FindTombstoneRequirements(ctx context.Context, d *schema.Declaration, table schema.TableDefinition) (required []convert.RequiredColumns, _ error) {
	tombstone, isStored := schema.NewTombstone(d, table)
	if !isStored {
		return nil, nil
	}
	failed, err := findFailedProbes(ctx, in.Entry.Session, tombstone, tombstone.ListProbes())
	if err != nil {
		return nil, fmt.Errorf("evaluate the table's TTL and constraints for a deleting row: %w", err)
	}
	for _, probe := range failed {
		required, err = append(required, probe.Required...), cmp.Or(err, probe.Err)
	}
	return required, err
}

// findFailedProbes evaluates probes in one query, or individually if the server cannot evaluate that query.
func findFailedProbes(ctx context.Context, s *transport.Session, tombstone schema.Tombstone, probes []schema.TombstoneProbe) (failed []schema.TombstoneProbe, err error) {
	if len(probes) == 0 {
		return nil, nil
	}
	err = transport.QueryEach(ctx, s, transport.NewQuery(transport.SystemQuery, tombstone.BuildProbeQuery(probes)), func(r *transport.Row) {
		failed = slices.DeleteFunc(slices.Clone(probes), func(schema.TombstoneProbe) bool { return r.Bool() })
	})
	switch {
	case !transport.IsInvalidStatement(err):
		return failed, err
	case len(probes) == 1:
		return slices.DeleteFunc(probes, func(p schema.TombstoneProbe) bool { return !p.IsStrict }), nil
	}
	for _, probe := range probes {
		result, err := findFailedProbes(ctx, s, tombstone, []schema.TombstoneProbe{probe})
		if err != nil {
			return nil, err
		}
		failed = append(failed, result...)
	}
	return failed, nil
}
