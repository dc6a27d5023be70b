package rig

import (
	"context"
	"os"
	"strconv"
	"strings"
)

// BackUp copies the server's data folder, with its binlogs and its identity, for which it restarts
// the server. The function that it returns puts the copy in the folder's place.
func (s *MySQLServer) BackUp(t T) (restore func()) {
	t.Helper()
	backup := s.dir.join("backup")
	Must(t, s.Stop())
	Must(t, os.CopyFS(backup, os.DirFS(s.DataDir())))
	Must(t, s.Restart())
	return func() {
		t.Helper()
		Must(t, s.Kill())
		Must(t, os.RemoveAll(s.DataDir()))
		Must(t, os.Rename(backup, s.DataDir()))
		Must(t, s.Restart())
	}
}

// Dump runs mysqldump on a database. The function that it returns empties the binlog and loads the dump.
func (d *MySQLDatabase) Dump(t T) (restore func()) {
	t.Helper()
	client := func(name, input string, args ...string) string {
		path, err := d.Server.Tool(name)
		Must(t, err)
		login := []string{"--no-defaults", "--user=root", "--host=" + Host, "--port=" + strconv.Itoa(d.Server.Port())}
		cmd := d.Server.install.command(context.Background(), path, append(login, args...)...)
		cmd.Stdin = strings.NewReader(input)
		text, err := cmd.Output()
		Must(t, err)
		return string(text)
	}
	dump := client("mysqldump", "", "--add-drop-database", "--databases", d.Name)
	return func() {
		t.Helper()
		d.Server.ResetBinlog(t)
		client("mysql", dump)
	}
}

// ResetBinlog has the server forget its binlog and its GTIDs.
func (s *MySQLServer) ResetBinlog(t T) {
	t.Helper()
	if s.Flavor == MySQL84 || s.Flavor == MySQL96 {
		s.Exec(t, "RESET BINARY LOGS AND GTIDS")
	} else {
		s.Exec(t, "RESET MASTER")
	}
}
