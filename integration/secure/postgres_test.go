package secure

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// securePostgres takes its superuser on trust, "client" by its certificate, and others by SCRAM over TLS.
func securePostgres(t *testing.T, certs rig.Certificates) *rig.PostgresServer {
	rules := filepath.Join(filepath.Dir(certs.CA), "pg_hba.conf")
	rig.Must(t, os.WriteFile(rules, []byte("host all postgres all trust\nhostssl all client all cert\nhostssl all all all scram-sha-256\n"), 0o644))
	server := rig.NewPostgres(t, rig.PostgresOptions{Settings: []string{"hba_file=" + rules, "ssl_cert_file=" + certs.ServerCert, "ssl_ca_file=" + certs.CA}})
	// The server takes only a key that is its own, so it writes one itself.
	var folder string
	rig.Must(t, server.DB.QueryRowContext(t.Context(), "SHOW data_directory").Scan(&folder))
	key := filepath.Join(folder, "server.key")
	_, err := server.DB.ExecContext(t.Context(), fmt.Sprintf("COPY (SELECT unnest(string_to_array('%s', chr(10)))) TO '%s'", readFile(t, certs.ServerKey), key))
	rig.Must(t, err)
	rig.Must(t, os.Chmod(key, 0o600))
	server.NewDatabase(t).Exec(t, "ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()", "CREATE ROLE client LOGIN",
		"SET password_encryption = 'scram-sha-256'", "CREATE ROLE app LOGIN PASSWORD '"+awkward+"'")
	rig.Eventually(t, "TLS", func() error {
		conn, err := pgx.Connect(t.Context(), server.URL()+"?sslmode=require")
		if err != nil {
			return err
		}
		return conn.Close(t.Context())
	})
	return server
}

func TestPostgresConnections(t *testing.T) {
	t.Parallel()
	certs, stranger := rig.NewCertificates(t), rig.NewCertificates(t)
	server, source := securePostgres(t, certs), newShop(t, rig.MySQL(t, rig.MySQL84))
	const app = "app:" + awkward
	type attempt struct{ user, hosts, options, refusal string }
	each(t, map[string]attempt{
		"verify-full":        {user: app, options: "sslmode=verify-full&sslrootcert=" + certs.CA},
		"client certificate": {user: "client", options: fmt.Sprintf("sslmode=verify-ca&sslrootcert=%s&sslcert=%s&sslkey=%s", certs.CA, certs.ClientCert, certs.ClientKey)},
		"usual options": {
			user: "app", hosts: server.Addr() + ",",
			options: "connect_timeout=30&target_session_attrs=read-write&application_name=me@work&options=-c%20work_mem%3D8MB&passfile=" +
				writeFile(t, `*:*:*:app:@\`+awkward[1:]),
		},
		"stranger":       {user: app, options: "sslmode=verify-ca&sslrootcert=" + stranger.CA, refusal: "is not trusted"},
		"no TLS":         {user: app, options: "sslmode=disable", refusal: "its sslmode"},
		"wrong password": {user: app + "!", refusal: "check the user and password"},
	}, func(t *testing.T, a attempt) {
		target := server.NewDatabase(t)
		target.Exec(t, "GRANT CREATE ON DATABASE "+target.Name+" TO app, client")
		run := catchUp("--source", source.URL(), "--to", fmt.Sprintf("postgresql://%s@%s%s/%s?%s", a.user, a.hosts, server.Addr(), target.Name, a.options))
		if a.refusal != "" {
			run.want(t, 1, a.refusal)
			return
		}
		run.want(t, 0)
		var name string
		if err := target.DB.QueryRowContext(t.Context(), "SELECT name FROM "+source.Name+".item").Scan(&name); err != nil || name != rowValue {
			t.Errorf("the target has %q, %v", name, err)
		}
	})
}

// The server's own messages quote the values that it refuses.
func TestRefusedRowsStayOutOfTheLog(t *testing.T) {
	t.Parallel()
	source := newShop(t, rig.MySQL(t, rig.MySQL84))
	each(t, map[string]string{"type": "uuid", "constraint": "text CHECK (name = '')"}, func(t *testing.T, column string) {
		target := rig.Postgres(t).NewDatabase(t)
		target.Exec(t, "CREATE SCHEMA "+source.Name, fmt.Sprintf("CREATE TABLE %s.item (id int PRIMARY KEY, name %s)", source.Name, column))
		run := catchUp("--source", source.URL(), "--to", target.URL())
		run.want(t, 1, "cannot apply")
		run.with("[target]\ndead_letters = true").want(t, 0)
	})
}
