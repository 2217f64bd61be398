package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink"
)

const checkTimeout = 10 * time.Minute

// suite runs checks, one at a time.
type suite struct {
	*database
	sinks     [2]*chsink.Sink // used alternately, so that a load balancer may connect them to different replicas
	forkCount int
}

func (s *suite) openSink(ctx context.Context, dsn *clickhouse.Options, opts ...chsink.Option) (*chsink.Sink, error) {
	common := []chsink.Option{chsink.WithHooks(chsink.Hooks{DDL: s.registerSinkTables})}
	if s.cluster != "" {
		common = append(common, chsink.WithCluster(s.cluster))
	}
	return chsink.OpenOptions(ctx, dsn, append(common, opts...)...)
}

func (s *suite) openSinks(ctx context.Context) (err error) {
	for i := range s.sinks {
		s.sinks[i], err = s.openSink(ctx, s.dsn)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) closeSinks() {
	for _, sink := range s.sinks {
		if sink != nil {
			_ = sink.Close()
		}
	}
}

// runCheck reads the tables only after the check, because an earlier sync would hide replica lag from the sink.
func (s *suite) runCheck(ctx context.Context, c check) result {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	t := &trial{suite: s, ctx: ctx, name: formatTableName(c.name), expected: map[string]tableContents{}}
	runErr := c.run(t)
	if err := t.closeTrialSinks(); err != nil {
		return result{failed, errors.Join(runErr, err).Error()}
	}
	if runErr != nil && !isUnsupported(runErr) {
		return result{failed, runErr.Error()}
	}
	switch mismatch := s.verifyTables(ctx, t.expected); {
	case mismatch != nil && runErr != nil:
		return result{failed, fmt.Sprintf("%v, after the refusal: %v", mismatch, runErr)}
	case mismatch != nil:
		return result{failed, mismatch.Error()}
	case runErr != nil:
		return result{unsupported, runErr.Error()}
	}
	return result{passed, t.note}
}

func isUnsupported(err error) bool {
	return (errors.Is(err, chsink.ErrUnsupportedServer) || errors.Is(err, chsink.ErrSchemaMismatch)) && !errors.Is(err, chsink.ErrOutcomeUnknown)
}

func (s *suite) verifyTables(ctx context.Context, expected map[string]tableContents) error {
	names := slices.Sorted(maps.Keys(expected))
	if err := s.syncTables(ctx, names); err != nil {
		return err
	}
	for _, h := range s.all {
		for _, name := range names {
			if err := s.compareTable(ctx, h, name, expected[name]); err != nil {
				return err
			}
		}
	}
	return nil
}
