package topology

import (
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
)

// weightsPrefix starts the comment of a Distributed table that the sink created. The shard weights of the stored rows follow.
const weightsPrefix = "chsink 1: shard weights "

// Route is the part of the definition that all Distributed tables of one table share. It is zero without a cluster.
type Route struct {
	Storage ddl.Storage
	Comment string
}

func (t *Topology) NewRoute(name, key string) Route {
	return Route{Comment: weightsPrefix + t.ShardWeights, Storage: ddl.Storage{Engine: ddl.Distributed, Args: []string{
		sqltext.QuoteLiteral(t.Cluster), sqltext.QuoteLiteral(t.Database), sqltext.QuoteLiteral(t.LocalTable(name).Name), key,
	}}}
}

func ParseRoute(t ddl.Table) Route { return Route{Storage: t.Storage, Comment: t.Comment} }

const (
	tableArgIndex = 2
	keyArgIndex   = 3
)

func (r Route) Key() string {
	if len(r.Storage.Args) <= keyArgIndex {
		return ""
	}
	return r.Storage.Args[keyArgIndex]
}

func (r Route) WithKey(key string) Route { return r.withArg(keyArgIndex, key) }

func (r Route) WithLocalTable(local sqltext.TableName) Route {
	return r.withArg(tableArgIndex, sqltext.QuoteLiteral(local.Name))
}

func (r Route) withArg(i int, value string) Route {
	r.Storage.Args = slices.Clone(r.Storage.Args)
	r.Storage.Args[i] = value
	return r
}

// ParseWeights returns the shard weights of the stored rows. They are known only for a table that the sink created.
func (r Route) ParseWeights() (weights string, known bool) {
	return strings.CutPrefix(r.Comment, weightsPrefix)
}

// WithWeights returns r for a table whose rows were all just redistributed by weights.
func (r Route) WithWeights(weights string) Route {
	if _, known := r.ParseWeights(); known {
		r.Comment = weightsPrefix + weights
	}
	return r
}

// BuildDDL returns the statement that gives distributed the route r and columns, or nil if it has both already.
// A Distributed table computes column defaults for the rows that it forwards, so the defaults must match too.
func (r Route) BuildDDL(distributed ddl.Table, columns ddl.Columns) []ddl.Statement {
	existing := distributed.Columns.IndexByName()
	columns = slices.Clone(columns)
	upToDate := len(existing) == len(columns) && sqltext.EqualExpressions(r.Key(), ParseRoute(distributed).Key()) && r.Comment == distributed.Comment
	for i, c := range columns {
		upToDate = upToDate && existing[c.Name].Type.Equal(c.Type) && existing[c.Name].DefaultKind == c.DefaultKind && existing[c.Name].Default == c.Default
		columns[i].Codec = ""
	}
	switch definition := ddl.FormatDefinition(columns, r.Storage, ddl.DefinitionExtras{Comment: r.Comment}); {
	case upToDate || r.Storage.Engine == "":
		return nil
	case !distributed.Exists: // needs no DROP grant, and keeps a table that another writer has just created
		return []ddl.Statement{ddl.CreateFromDefinition(distributed.Name, definition)}
	default:
		return []ddl.Statement{ddl.CreateOrReplace(distributed.Name, definition)}
	}
}
