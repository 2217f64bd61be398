package main

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// connectPostgres connects to dsn with fixed output settings, so that a value has the same text in every full copy and in the WAL.
// lc_monetary is not set, because that setting also determines the scale of a stored money value.
func connectPostgres(ctx context.Context, dsn string) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(dsn)
	if err != nil { // err quotes the DSN, and pgx cannot always redact the password of a malformed DSN
		return nil, errors.New("-from, with the PG* variables, is not a valid PostgreSQL DSN; check its options, and escape its password")
	}
	settings := map[string]string{
		"client_encoding": "UTF8", "timezone": "UTC", "datestyle": "ISO", "intervalstyle": "postgres",
		"extra_float_digits": "3", "bytea_output": "hex",
		"row_security": "off", // fail rather than copy some of the rows
	}
	// The server ignores the letter case of setting names, and would use whichever duplicate came last.
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return settings[strings.ToLower(name)] != "" })
	maps.Copy(config.RuntimeParams, settings)
	return pgx.ConnectConfig(ctx, config)
}

func (c *copier) connectForReplication(ctx context.Context) (*pgconn.PgConn, error) {
	config := c.pg.Config()
	config.RuntimeParams["replication"] = "database"
	return pgconn.ConnectConfig(ctx, &config.Config)
}
