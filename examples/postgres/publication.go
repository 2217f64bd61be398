package main

// In PostgreSQL, every UPDATE and DELETE fails on a published table whose replica identity is missing or only partly published,
// whether or not a copier runs. So the publication must contain only the tables that -table names and that the copier supports.

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// preparePublication creates the publication for a first copy, and removes the tables that are not followed.
func (c *copier) preparePublication(ctx context.Context) error {
	found, err := c.pg.Exec(ctx, "SELECT FROM pg_publication WHERE pubname = $1", c.slotName)
	if err == nil && found.RowsAffected() == 0 && c.writtenLSN == 0 {
		_, err = c.pg.Exec(ctx, "CREATE PUBLICATION "+quoteIdentifier(c.slotName))
	}
	if err != nil {
		return err
	}
	var followed []string
	for _, t := range c.replicatedTables {
		followed = append(followed, quoteIdentifier(t.name))
	}
	return c.unpublishTables(ctx, "prrelid <> ALL ($2::text[]::regclass[])", followed)
}

// publicationQuery uses to_jsonb to read the columns that older servers lack.
const publicationQuery = `SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate, coalesce(to_jsonb(p) ->> 'pubgencols' = 'n', false),
	coalesce((SELECT min(prrelid::regclass::text) FROM pg_publication_rel r
		WHERE prpubid = p.oid AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL), '')
FROM pg_publication p WHERE pubname = $1`

// checkPublication returns an error if the publication omits any change. From PostgreSQL 18 on, it also publishes the stored
// generated columns, which REPLICA IDENTITY FULL requires.
func (c *copier) checkPublication(ctx context.Context) error {
	var hasAllOperations, omitsGenerated bool
	var filteredTable string
	err := c.pg.QueryRow(ctx, publicationQuery, c.slotName).Scan(&hasAllOperations, &omitsGenerated, &filteredTable)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return fmt.Errorf("publication %q is missing; copy again with -full, which creates it", c.slotName)
	case err != nil:
		return fmt.Errorf("read publication %q: %w", c.slotName, err)
	case !hasAllOperations:
		return fmt.Errorf("publication %q omits some operations; run ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate')", c.slotName, quoteIdentifier(c.slotName))
	case filteredTable != "":
		return fmt.Errorf("publication %q has a row filter or a column list for %s; run ALTER PUBLICATION %s DROP TABLE %[2]s, and the copier adds the whole table",
			c.slotName, filteredTable, quoteIdentifier(c.slotName))
	case omitsGenerated:
		statement := "ALTER PUBLICATION " + quoteIdentifier(c.slotName) + " SET (publish_generated_columns = stored)"
		if _, err := c.pg.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%w; have the publication's owner run %s", err, statement)
		}
	}
	return nil
}

func (c *copier) publishTable(ctx context.Context, name string) error {
	if _, err := c.pg.Exec(ctx, "ALTER PUBLICATION "+quoteIdentifier(c.slotName)+" ADD TABLE "+quoteIdentifier(name)); err != nil {
		return fmt.Errorf("publish %s: %w; its owner can add it to the publication", quoteIdentifier(name), err)
	}
	return nil
}

// unpublishTables removes from the publication the tables that match the SQL condition, in which $2 is argument.
func (c *copier) unpublishTables(ctx context.Context, condition string, argument any) error {
	rows, _ := c.pg.Query(ctx, "SELECT prrelid::regclass::text FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1 AND "+condition, c.slotName, argument)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return fmt.Errorf("list the tables of publication %q: %w", c.slotName, err)
	}
	for _, name := range names {
		statement := "ALTER PUBLICATION " + quoteIdentifier(c.slotName) + " DROP TABLE ONLY " + name
		if _, err := c.pg.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%w; have the publication's owner run %s", err, statement)
		}
	}
	return nil
}
