package rig

import (
	"context"
	"os"
	"os/exec"
)

// Restored returns a new database that pg_dump and pg_restore have made from this one.
func (d *PostgresDatabase) Restored(t T) *PostgresDatabase {
	t.Helper()
	restored := d.Server.NewDatabase(t)
	archive := d.Server.dir.join(restored.Name + ".dump")
	for _, command := range [][]string{
		{"pg_dump", "--format", "custom", "--file", archive, "--dbname", d.URL()},
		{"pg_restore", "--exit-on-error", "--dbname", restored.URL(), archive},
	} {
		program, err := d.Server.install.tool(command[0])
		Must(t, err)
		Must(t, run(exec.CommandContext(context.Background(), program, command[1:]...)))
	}
	Must(t, os.Remove(archive))
	return restored
}
