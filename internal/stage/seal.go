package stage

import (
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
)

// Seal ends the loading, and reads the stage's UUID, row count and partitions from prefetched or, if that is nil, from the server.
// It runs steps in parallel. hadInsertInDoubt is true if a failed insert attempt may still reach the stage.
func (s *Stage) Seal(ctx context.Context, prefetched *catalog.PartsSnapshot, hadInsertInDoubt bool, steps ...func() error) error {
	restoreWindow, err := s.prepareWindowRestore(ctx, hadInsertInDoubt)
	if err != nil {
		return err
	}
	countRows := func() (err error) {
		if prefetched != nil {
			s.RowCount, s.UUID, s.Partitions = prefetched.CountRows(), prefetched.UUID, prefetched.ListPartitionIDs()
			return nil
		}
		s.RowCount, s.UUID, err = catalog.CountRowsWithUUID(ctx, s.Session, s.Name)
		if err != nil {
			return fmt.Errorf("count the staged rows: %w", err)
		}
		return s.readPartitions(ctx)
	}
	return s.RunParallel(append([]func() error{countRows, func() error { return s.Exec(ctx, restoreWindow...) }}, steps...)...)
}

func (s *Stage) readPartitions(ctx context.Context) error {
	s.Partitions = nil
	if !s.Diff.IsStreamAppend() || s.IsSequenced() {
		return nil
	}
	snapshot, err := catalog.ReadPartsSnapshot(ctx, s.Session, s.Name)
	s.Partitions = snapshot.ListPartitionIDs()
	return err
}

// prepareWindowRestore returns the statements that give a stage which will become the live table the declared deduplication window.
// A delayed insert attempt would then be stored again, so with hadInsertInDoubt it renames the stage first.
func (s *Stage) prepareWindowRestore(ctx context.Context, hadInsertInDoubt bool) ([]ddl.Statement, error) {
	windows := map[string]string{}
	for _, name := range s.Replication.ListDeduplicationSettings() {
		if window := s.Definition.Storage.Settings[name]; window != deduplicationWindow {
			windows[name] = window
		}
	}
	if s.IsSequenced() || len(windows) == 0 || s.Diff.InPlace || s.Diff.IsStreamAppend() && !s.Truncates {
		return nil, nil
	}
	if hadInsertInDoubt && s.fencedName.Name == "" {
		s.fencedName = s.NewTable()
	}
	if hadInsertInDoubt && s.Name != s.fencedName {
		if err := s.FenceTable(ctx, s.Name, s.fencedName); err != nil {
			return nil, err
		}
		s.UpdateName(s.Name, s.fencedName)
	}
	return ddl.ChangeSettings(s.Name, s.Diff.BuildTemplateSettings(), windows), nil
}
