package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// ReplicationMode is what a shard's servers replicate to each other.
type ReplicationMode int

const (
	Unreplicated       ReplicationMode = iota
	ReplicatedTables                   // the rows and columns of Replicated tables in an Atomic database
	ReplicatedDatabase                 // all DDL, and the rows of Replicated tables
	Cloud                              // all DDL, and the rows of every MergeTree
)

// replicationModeKey holds, in Server.ProbeCache, a database's mode that the server info query did not show.
type replicationModeKey struct{ database string }

func detectReplicationMode(server *transport.Server, database string) ReplicationMode {
	if found, ok := server.ProbeCache.Load(replicationModeKey{database}); ok {
		return found.(ReplicationMode)
	}
	if server.IsCloud {
		return Cloud
	}
	return inferReplicationMode(ddl.Table{DatabaseEngine: server.DatabaseEngines[database]})
}

// inferReplicationMode returns the mode that the table and database engines of t imply.
func inferReplicationMode(t ddl.Table) ReplicationMode {
	switch {
	case t.DatabaseEngine == "Shared" || strings.HasPrefix(t.Storage.Engine, "Shared"):
		return Cloud
	case t.DatabaseEngine == "Replicated":
		return ReplicatedDatabase
	}
	return Unreplicated
}

func (m ReplicationMode) IsReplicated() bool { return m != Unreplicated }

// HasConsistentReads reports whether every read sees all acknowledged writes without a sync.
func (m ReplicationMode) HasConsistentReads() bool { return m == Unreplicated }

// ReplicatesDDL reports whether the database engine applies DDL on every replica.
func (m ReplicationMode) ReplicatesDDL() bool { return m >= ReplicatedDatabase }

// SupportsExchange reports whether a rename or an exchange applies consistently to all replicas.
func (m ReplicationMode) SupportsExchange() bool { return m != ReplicatedTables }

// AllowsSyncDrop reports whether a DROP may wait for the table's readers. In a DDL log it would hold up all later statements.
func (m ReplicationMode) AllowsSyncDrop() bool { return !m.ReplicatesDDL() }

// ListDeduplicationSettings returns the settings that hold the deduplication window of a temporary table.
func (m ReplicationMode) ListDeduplicationSettings() []string {
	if m.ReplicatesDDL() {
		return []string{ddl.DeduplicationSetting, ddl.ReplicatedDeduplicationSetting}
	}
	return []string{ddl.DeduplicationSetting}
}

// BuildTempTableStorage returns storage with the engine of a temporary table. Cloud converts a plain engine to a Shared engine itself.
func (m ReplicationMode) BuildTempTableStorage(storage ddl.Storage) ddl.Storage {
	storage.Engine, storage.Args = storage.EngineFamily(), storage.EngineArgs()
	if m == ReplicatedDatabase {
		storage.Engine = "Replicated" + storage.Engine
	}
	return m.withReplicatedWindow(storage)
}

// BuildLiveTableStorage returns storage with the engine of a new live table. keeperArgs are the path and the replica name, if declared.
func (m ReplicationMode) BuildLiveTableStorage(storage ddl.Storage, keeperArgs []string) ddl.Storage {
	if m != ReplicatedTables {
		return m.BuildTempTableStorage(storage)
	}
	storage.Engine, storage.Args = "Replicated"+storage.Engine, slices.Concat(keeperArgs, storage.Args)
	return m.withReplicatedWindow(storage)
}

func (m ReplicationMode) withReplicatedWindow(storage ddl.Storage) ddl.Storage {
	window := cmp.Or(storage.Settings[ddl.ReplicatedDeduplicationSetting], storage.Settings[ddl.DeduplicationSetting])
	if !m.IsReplicated() || window == "" {
		return storage
	}
	return storage.WithSetting(ddl.ReplicatedDeduplicationSetting, window)
}

// CreateLive returns the statement that creates a live table. Without ON CLUSTER, the default Keeper path needs an explicit UUID.
func (m ReplicationMode) CreateLive(t sqltext.TableName, columns ddl.Columns, storage ddl.Storage) ddl.Statement {
	if m != ReplicatedTables {
		return ddl.CreateTable(t, columns, storage)
	}
	return ddl.CreateWithUUID(t, uuid.NewString(), ddl.FormatDefinition(columns, storage, ddl.DefinitionExtras{}))
}

// CreateLike returns the statement that creates the temporary table t with the definition of live, but not its Keeper path.
func (m ReplicationMode) CreateLike(t sqltext.TableName, live ddl.Table) ddl.Statement {
	if !m.IsReplicated() && live.Storage.Settings[ddl.DimensionsSetting] == "" { // the server's definition may lack that setting
		return ddl.CreateLike(t, live.Name)
	}
	const engine = ") ENGINE = "
	return ddl.CreateCopy(t, strings.Replace(live.DefinitionSQL, engine+live.Storage.FormatEngine(), engine+m.BuildTempTableStorage(live.Storage).FormatEngine(), 1))
}

// CreateClone is CreateLike for a table that becomes live under a new name. Its new UUID gives it a new Keeper path.
func (m ReplicationMode) CreateClone(t sqltext.TableName, origin ddl.Table) ddl.Statement {
	if m != ReplicatedTables {
		return m.CreateLike(t, origin)
	}
	return ddl.CreateWithUUID(t, uuid.NewString(), origin.DefinitionSQL)
}

// CreateOnHost returns the statement that creates table on another host. Explicit Keeper arguments must contain all of macros.
func CreateOnHost(table ddl.Table, macros ...string) (ddl.Statement, error) {
	if !table.Storage.IsReplicated() {
		return ddl.CreateFromDefinition(table.Name, table.DefinitionSQL), nil
	}
	for _, macro := range macros {
		if keeperArgs := strings.Join(table.Storage.KeeperArgs(), " "); keeperArgs != "" && !strings.Contains(keeperArgs, macro) {
			return ddl.Statement{}, fmt.Errorf("%w: %s is missing, and other nodes have it with a Replicated engine that does not use %s; create the table on this node",
				report.ErrSchemaMismatch, table.Name.SQL(), macro)
		}
	}
	return ddl.CreateWithUUID(table.Name, table.UUID, table.DefinitionSQL), nil
}
