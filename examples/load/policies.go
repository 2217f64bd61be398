package main

import (
	"errors"
	"flag"
	"strings"

	"github.com/chsink/chsink"
)

// valuePolicies holds the flags for values that their column cannot store exactly.
type valuePolicies struct {
	outOfRange                     chsink.RangePolicy
	round, strictNulls, dottedKeys bool
}

func (p *valuePolicies) addFlags(flags *flag.FlagSet) {
	flags.Func("out-of-range", "the `policy` for a value out of its column's range: refuse, clamp or null (default: refuse)", func(text string) error {
		policy, known := map[string]chsink.RangePolicy{"refuse": chsink.Refuse, "clamp": chsink.Clamp, "null": chsink.SetNull}[strings.ToLower(text)]
		if !known {
			return errors.New("expected refuse, clamp or null")
		}
		p.outOfRange = policy
		return nil
	})
	flags.BoolVar(&p.round, "round", false, "round a value that has more digits than its column, instead of failing")
	flags.BoolVar(&p.strictNulls, "strict-nulls", false, "fail on a null list, map or struct, instead of storing it empty")
	flags.BoolVar(&p.dottedKeys, "dotted-keys", false, "store a key with dots in a JSON column as nested objects, instead of failing")
}

func (p *valuePolicies) buildSinkOptions() []chsink.Option {
	sinkOptions := []chsink.Option{chsink.WithOutOfRange(p.outOfRange)}
	if p.round {
		sinkOptions = append(sinkOptions, chsink.WithRounding())
	}
	if p.strictNulls {
		sinkOptions = append(sinkOptions, chsink.WithStrictNulls())
	}
	if p.dottedKeys {
		sinkOptions = append(sinkOptions, chsink.WithDottedJSONKeys())
	}
	return sinkOptions
}

// replaceOptionNames replaces the names of library options in a message by the corresponding flags.
var replaceOptionNames = strings.NewReplacer(
	"give the key a union without members by WithFieldTypes, or make", "make",
	"WithSampleRows", "-sample", "WithFieldTypes", "-column", "WithRounding", "-round", "WithStrictNulls", "-strict-nulls", "OnReject", "-rejects",
	"WithDottedJSONKeys", "-dotted-keys",
	"Table.SingleWriter", "-single-writer", "Table.AllowPerPartitionCommit", "-allow-per-partition-commit",
	"Table.BypassViews", "-bypass-views", "Layout.DropUndeclared", "-drop-undeclared",
	"SyncColumns", "-on-schema-change sync_columns", "WidenColumns", "-on-schema-change widen_columns",
).Replace
