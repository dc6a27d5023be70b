package store

import (
	"context"
	"strconv"
)

// SaveReport replaces the report that `replicant status` reads.
func (s Store) SaveReport(ctx context.Context, report string) error {
	_, err := s.DB.Run(ctx, s.sql("INSERT INTO _replicant.reports (stream, report) VALUES ($1, $2) "+
		"ON CONFLICT (stream) DO UPDATE SET report = excluded.report", report))
	return err
}

// Report returns the last report, or "".
func (s Store) Report(ctx context.Context) (string, error) {
	rows, err := s.read(ctx, "SELECT report FROM _replicant.reports WHERE stream = $1")
	if len(rows) == 0 {
		return "", err
	}
	return string(rows[0][0]), nil
}

// CountLetters returns how many dead letters wait.
func (s Store) CountLetters(ctx context.Context) (int64, error) {
	rows, err := s.read(ctx, "SELECT count(*) FROM _replicant.dead_letters WHERE stream = $1")
	if len(rows) == 0 {
		return 0, err
	}
	return strconv.ParseInt(string(rows[0][0]), 10, 64)
}
