package secure

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

type found struct {
	Severity, Check, Message, Fix string
	RunOn                         string `json:"run_on"`
}

// findings runs check --json, and wants these kinds, written as "severity check".
func findings(t *testing.T, c call, want ...string) []found {
	t.Helper()
	exitCode := 0
	if slices.ContainsFunc(want, func(kind string) bool { return strings.HasPrefix(kind, "failure") }) {
		exitCode = 1
	}
	c.args = append(slices.Clone(c.args), "--json")
	output := c.want(t, exitCode).Stdout
	var report struct {
		OK       bool
		Findings []found
	}
	rig.Must(t, json.Unmarshal([]byte(output), &report))
	var got []string
	for _, f := range report.Findings {
		got = append(got, f.Severity+" "+f.Check)
	}
	slices.Sort(got)
	if report.OK != (exitCode == 0) || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("want %q, got:\n%s", want, output)
	}
	return report.Findings
}

func times(n int, kind string) []string { return slices.Repeat([]string{kind}, n) }

func TestCheckFindsAllOfTheSourceAndItsFixesWork(t *testing.T) {
	t.Parallel()
	server, dir := rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{NoGTID: true}), t.TempDir()
	db := server.NewDatabase(t)
	db.Exec(t, "CREATE TABLE `no``key; x` (row_id INT)", "CREATE TABLE prefixed (name TEXT, PRIMARY KEY (name(9)))", "CREATE TABLE old (id INT PRIMARY KEY) ENGINE = MyISAM",
		"CREATE TABLE parent (id INT PRIMARY KEY)", "CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)",
		"CREATE TABLE hidden (id INT PRIMARY KEY)", "CREATE USER `o'dd` IDENTIFIED BY '"+secret+"'", "GRANT INSERT ON hidden TO `o'dd`",
		"SET GLOBAL binlog_format = 'MIXED', binlog_row_image = 'MINIMAL', binlog_expire_logs_seconds = 600")
	for _, table := range []string{"`no``key; x`", "prefixed", "old", "parent", "child"} {
		db.Exec(t, "GRANT SELECT ON "+table+" TO `o'dd`")
	}
	source := fmt.Sprintf("mysql://o'dd:%s@%s/%s", secret, server.Addr(), db.Name)
	catchUp("--source", source).want(t, 1, "cannot start", "binlog_format=MIXED", "GRANT REPLICATION CLIENT", "GRANT REPLICATION SLAVE")
	check("--source", source).in(dir).want(t, 1,
		"NOT NULL columns), so it is copied within one view, however long that takes: a crash or DDL on it starts it over",
		"unpadded CHAR), so it is copied within one view, however long that takes: a crash or DDL on it starts it over")
	for _, f := range findings(t, check("--source", source).in(dir), slices.Concat(times(2, "failure source.privileges"), times(2, "warning source.settings"),
		times(2, "warning table.key"), []string{
			"failure source.settings", "failure source.tables", "warning source.retention", "warning table.engine",
		})...) {
		db.Script(t, f.Fix)
	}
	const warns = "source.on_unlogged = 'warn'"
	fix := findings(t, check("--source", source).with(warns).in(dir), "warning table.foreign_key")[0].Fix
	findings(t, check("--source", source).with(fix).in(dir))
	findings(t, check("--source", source, "--include", "parent,parnet,"+db.Name+".prefixed").in(dir), "warning source.tables")
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("check left %v, %v", left, err)
	}

	catchUp("--source", source).with(warns).in(dir).want(t, 0, "ON DELETE CASCADE")
	check("--source", rig.MySQL(t, rig.MySQL84).NewDatabase(t).URL()).in(dir).want(t, 1, "another source")
	check("--source", "file:"+filepath.Join(server.DataDir(), "nothing.*")).want(t, 1, "failures: 1")
	check("--source", "file:"+filepath.Join(server.DataDir(), "binlog.0*")).want(t, 0, "failures: 0")
	testRDS(t, db, source, dir)
}

// testRDS gives a server the table and the procedures of RDS. The stream in dir has a checkpoint.
func testRDS(t *testing.T, db *rig.MySQLDatabase, limitedSource, dir string) {
	db.Exec(t, "SET sql_log_bin = 0", "CREATE TABLE mysql.rds_configuration (name VARCHAR(100), value VARCHAR(100), description TEXT)",
		"INSERT INTO mysql.rds_configuration VALUES ('binlog retention hours', NULL, '')",
		"CREATE PROCEDURE mysql.rds_show_configuration() SELECT * FROM mysql.rds_configuration",
		"CREATE PROCEDURE mysql.rds_set_configuration(n TEXT, v INT) UPDATE mysql.rds_configuration SET value = v WHERE name = n",
		"GRANT EXECUTE ON PROCEDURE mysql.rds_show_configuration TO `o'dd`")
	const quiet = "[source]\non_unlogged = 'reload'"
	catchUp("--source", db.URL()).want(t, 1, "RDS at", "fix: CALL mysql.rds_set_configuration('binlog retention hours', 72);")
	catchUp("--source", limitedSource).in(dir).want(t, 0, "no binlog retention hours")
	db.Exec(t, "SET GLOBAL binlog_format = 'MIXED'")
	both := findings(t, check("--source", limitedSource).with(quiet), "failure source.settings", "failure source.retention")
	if !strings.HasPrefix(both[0].Fix, "aws rds modify-db-parameter-group ") || !strings.Contains(both[0].Fix, "ParameterName=binlog_format,ParameterValue=ROW") {
		t.Errorf("the fix is %s", both[0].Fix)
	}
	db.Exec(t, "SET GLOBAL binlog_format = 'ROW'", both[1].Fix)
	findings(t, check("--source", db.URL()).with(quiet))
}

func TestCheckFindsAllOfTheTargetAndItsFixesWork(t *testing.T) {
	t.Parallel()
	source, target := newShop(t, rig.MySQL(t, rig.MySQL84)), rig.Postgres(t).NewDatabase(t)
	source.Exec(t, "CREATE TABLE `or\"der` (id BIGINT PRIMARY KEY, price DECIMAL(8,2), note VARCHAR(9), paid BOOL, born DATE)", "INSERT INTO `or\"der` VALUES (1, 1.25, 'x', 1, NULL)")
	user, table := target.Name+"_user", source.Name+`."or""der"`
	target.Exec(t, "CREATE ROLE "+user+" LOGIN", "CREATE SCHEMA "+source.Name,
		"CREATE TABLE "+table+" (id int4, price numeric(8,1), note int4, paid bool NOT NULL, own text NOT NULL, made timestamptz NOT NULL DEFAULT now())")
	args := []string{"--source", source.URL(), "--to", strings.Replace(target.URL(), "postgres@", user+"@", 1)}
	for _, f := range findings(t, check(args...), slices.Concat(times(3, "failure sink.permissions"), times(3, "failure target.columns"),
		times(3, "warning target.columns"), []string{"failure target.tables"})...) {
		if f.RunOn == "target" {
			target.Exec(t, f.Fix)
		}
	}
	target.Exec(t, "INSERT INTO "+table+" (id) VALUES (7)")
	// The two narrower types are the application's own, so no statement changes them.
	target.Exec(t, "ALTER TABLE "+table+" ALTER id TYPE int8, ALTER price TYPE numeric(8,2)")
	fix := findings(t, check(args...), "failure target.tables")[0].Fix
	var schemas int
	if err := target.DB.QueryRowContext(t.Context(), "SELECT count(*) FROM pg_namespace WHERE nspname = '_replicant'").Scan(&schemas); err != nil || schemas > 0 {
		t.Errorf("check made its schema, or %v", err)
	}
	catchUp(args...).with(fix).want(t, 0)
	// The stream will bring this column itself.
	source.Exec(t, "ALTER TABLE item ADD later INT")
	findings(t, check(args...))
}

func TestCheckTriesBothEnds(t *testing.T) {
	t.Parallel()
	source := newShop(t, rig.MySQL(t, rig.MySQL84))
	findings(t, check("--source", strings.Replace(source.URL(), rig.Password, secret, 1), "--to", strings.TrimSuffix(rig.Postgres(t).URL(), "postgres")+"missing"),
		"failure source.connection", "failure sink.connection")
	file := writeFile(t, "someone else's")
	findings(t, check("--source", source.URL(), "--to", "file:"+file, "--include", source.Name+".item,"+source.Name+".itme"),
		"failure sink.permissions", "warning source.tables")
}

// Neither a source that is out of reach nor a sink that another process holds fails the check at the start.
func TestStandbyStartsDuringAnOutage(t *testing.T) {
	t.Parallel()
	source, target := newShop(t, rig.MySQL(t, rig.MySQL84)), rig.Postgres(t).NewDatabase(t)
	source.Exec(t, "CREATE TABLE heap (n INT)", "CREATE TABLE own (n INT)")
	target.Exec(t, "CREATE SCHEMA "+source.Name, "CREATE TABLE "+source.Name+".own (n int)")
	owner := rig.Start(t, "run", "--source", source.URL(), "--to", target.URL())
	owner.WaitForLog(t, "has no key")
	owner.WaitForLog(t, "streaming")
	for _, f := range findings(t, check("--source", source.URL(), "--to", target.URL()), "warning table.key", "warning table.key") {
		if isOwn := strings.Contains(f.Message, `.own"`); strings.Contains(f.Fix, "row_id") == isOwn {
			t.Errorf("a new column is advised only if replicant makes the table, but %s has the fix %s", f.Message, f.Fix)
		}
	}

	down := rig.Proxy(t, source.Server.Addr())
	down.Refuse()
	standby := rig.Start(t, "run", "--source", strings.Replace(source.URL(), source.Server.Addr(), down.Addr(), 1), "--to", target.URL())
	standby.WaitForLog(t, "standby")
	standby.Stop(t)
	owner.Stop(t)
}
