package main

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// walReader reads the replication connection. It sends status updates in the background, so that a long commit or copy causes no timeout.
type walReader struct {
	messages     chan []byte
	err          error // the read error; valid after messages is closed
	confirmedLSN atomic.Uint64
	close        func()
}

// startWALReader starts replication at c.writtenLSN, which must be committed in ClickHouse.
func (c *copier) startWALReader(ctx context.Context) (*walReader, error) {
	conn, err := c.connectForReplication(ctx)
	if err != nil {
		return nil, err
	}
	err = pglogrepl.StartReplication(ctx, conn, quoteIdentifier(c.slotName), c.writtenLSN, pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", "publication_names '" + c.slotName + "'"},
	})
	if err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	readerCtx, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	r := &walReader{messages: make(chan []byte, 16), close: func() { stop(); group.Wait(); _ = conn.Close(ctx) }}
	r.confirmLSN(c.writtenLSN)
	group.Go(func() { r.err = r.readMessages(readerCtx, conn); close(r.messages) })
	group.Go(func() { r.sendStatusUpdates(readerCtx, conn) })
	return r, nil
}

// confirmLSN allows PostgreSQL to remove the WAL before lsn, which must be committed in ClickHouse.
func (r *walReader) confirmLSN(lsn pglogrepl.LSN) { r.confirmedLSN.Store(uint64(lsn)) }

func (r *walReader) readMessages(ctx context.Context, conn *pgconn.PgConn) error {
	for {
		message, err := conn.ReceiveMessage(ctx)
		if err != nil {
			return err
		}
		switch m := message.(type) {
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return errors.New("the server is shutting down")
		case *pgproto3.CopyData:
			select {
			case r.messages <- bytes.Clone(m.Data):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// sendStatusUpdates periodically sends confirmedLSN to the server. It writes directly to the socket, so it may run concurrently with
// readMessages. Errors are ignored, because readMessages reports a broken connection.
func (r *walReader) sendStatusUpdates(ctx context.Context, conn *pgconn.PgConn) {
	for tick := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-tick:
			_ = pglogrepl.SendStandbyStatusUpdate(ctx, conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(r.confirmedLSN.Load())})
		case <-ctx.Done():
			return
		}
	}
}
