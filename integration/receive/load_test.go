package receive_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const accounts = 10

// bank moves money between accounts, and notes each move in a ledger without a key.
type bank struct {
	*rig.MySQLDatabase
	t    *testing.T
	stop func()
}

// openBank starts the load. Every transfer also adds to a table that is now and then truncated.
func openBank(t *testing.T) *bank {
	b := &bank{MySQLDatabase: rig.MySQL(t, rig.MySQL84).NewDatabase(t), t: t}
	b.Exec(t, "CREATE TABLE account (id INT PRIMARY KEY, balance BIGINT NOT NULL)", "CREATE TABLE ledger (account INT, amount INT)",
		"CREATE TABLE recent (id INT PRIMARY KEY)")
	for id := range accounts {
		b.Exec(t, fmt.Sprintf("INSERT INTO account VALUES (%d, 1000)", id))
	}
	return b
}

func (b *bank) start() {
	ctx, cancel := context.WithCancel(b.t.Context())
	session := b.Session(b.t)
	var load sync.WaitGroup
	b.stop = func() { cancel(); load.Wait() }
	b.t.Cleanup(b.stop)
	load.Go(func() {
		pace := time.NewTicker(20 * time.Millisecond)
		defer pace.Stop()
		for n := 0; ctx.Err() == nil; n++ {
			script := fmt.Sprintf(`BEGIN;
UPDATE account SET balance = balance - %[3]d WHERE id = %[1]d;
INSERT INTO ledger VALUES (%[1]d, -%[3]d), (%[2]d, %[3]d);
INSERT INTO recent VALUES (%[4]d);
UPDATE recent SET id = -id WHERE id = %[4]d - 1;
UPDATE account SET balance = balance + %[3]d WHERE id = %[2]d;
COMMIT;`, rand.N(accounts), rand.N(accounts), 1+rand.N(5), n)
			if n%100 == 30 {
				script = "TRUNCATE recent;" + script
			}
			// A transfer is never interrupted, so none commits after the load has stopped.
			if err := session.RunScript(context.WithoutCancel(ctx), script); err != nil {
				b.t.Error(err)
				return
			}
			<-pace.C
		}
	})
}

// advance waits until the target's ledger has grown. audit is a query for what must be 0 at every read.
func (b *bank) advance(s *site, audit string, processes ...*rig.Process) {
	b.t.Helper()
	goal := -1
	rig.Eventually(b.t, "more transfers", func() error {
		for _, p := range processes {
			if p.Exited() {
				return rig.GiveUp(fmt.Errorf("a process ended: %s", p.Stderr()))
			}
		}
		var entries, wrong int
		query := strings.ReplaceAll("SELECT (SELECT count(*) FROM bank.ledger), "+audit, "bank.", b.Name+".")
		if err := s.DB.QueryRowContext(b.t.Context(), query).Scan(&entries, &wrong); err != nil {
			return err
		}
		if goal < 0 {
			goal = entries + 30
		}
		if wrong != 0 {
			return rig.GiveUp(fmt.Errorf("the audit is off by %d", wrong))
		}
		if entries < goal {
			return fmt.Errorf("%d entries", entries)
		}
		return nil
	})
}

func TestTwoConsumersUnderKills(t *testing.T) {
	t.Parallel()
	b, s, name := openBank(t), newSite(t), rig.UniqueName(t)
	from := kafkaURL(t, name+"."+b.Name+".*")
	run := rig.Command{
		Env:  []string{"REPLICANT_KAFKA_PARTITIONS=3"},
		Args: []string{"run", "--source", b.URL(), "--to", kafkaURL(t, ""), "--name", name, "--format", "debezium-schema"},
	}
	commands := []rig.Command{run, s.command(from, "[receive]\nsession_timeout = '6s'"), s.command(from, "[receive]\nsession_timeout = '6s'")}
	b.start()
	var processes []*rig.Process
	for _, command := range commands {
		processes = append(processes, command.Start(t))
	}
	for kill := range 2 * len(commands) {
		for _, consumer := range processes[1:] {
			consumer.WaitForLog(t, "partitions were assigned")
		}
		b.advance(s, "0", processes...)
		i := kill % len(commands)
		processes[i].Kill()
		processes[i] = commands[i].Start(t)
	}
	b.Exec(t, "ALTER TABLE account ADD owner VARCHAR(9) NOT NULL DEFAULT 'nobody'")
	b.advance(s, "0", processes...)
	b.stop()
	b.Exec(t, "UPDATE account SET owner = 'somebody' WHERE id = 1")
	processes[0].Stop(t)
	run.Args = append(run.Args, "--until-caught-up")
	succeeds(t, run.Run(t))
	succeeds(t, s.catchUp(from, ""))
	s.verify(b.MySQLDatabase)
	processes[1].Stop(t)
	processes[2].Stop(t)
}

func TestStageUnderKills(t *testing.T) {
	t.Parallel()
	b := openBank(t)
	s := newSite(t, "CREATE SCHEMA "+b.Name, "SET search_path = "+b.Name, "CREATE TABLE account (id int PRIMARY KEY, balance int8 NOT NULL)",
		"CREATE TABLE ledger (account int, amount int)", "CREATE TABLE recent (id int PRIMARY KEY)")
	receiver := s.listen(anyPort, "")
	// No transfer fits in one request.
	run := rig.Command{Dir: t.TempDir(), Env: []string{"REPLICANT_HTTP_MAX_BATCH_RECORDS=5"}, Args: []string{"run", "--source", b.URL(), "--to", receiver.url + "/stage"}}
	catchUp := run
	catchUp.Args = append(catchUp.Args, "--until-caught-up")
	succeeds(t, catchUp.Run(t))
	b.start()
	sender := run.Start(t)
	audit := fmt.Sprintf("abs(sum(balance) - %d) + count(*) FILTER (WHERE balance <> 1000 + "+
		"(SELECT coalesce(sum(amount), 0) FROM bank.ledger WHERE account = id)) FROM bank.account", accounts*1000)
	for kill := range 8 {
		b.advance(s, audit, sender, receiver.Process)
		if kill%2 == 0 {
			sender.Kill()
			sender = run.Start(t)
		} else {
			receiver.Kill()
			receiver = s.listen(receiver.url, "")
		}
	}
	b.advance(s, audit, sender, receiver.Process)
	b.stop()
	sender.Kill()
	succeeds(t, catchUp.Run(t))
	s.verify(b.MySQLDatabase)
}

// TestSenderKilledInAKeylessCopy kills the sender once its rows are applied, and before it can save its checkpoint.
func TestSenderKilledInAKeylessCopy(t *testing.T) {
	t.Parallel()
	d, s := rig.MySQL(t, rig.MySQL84).NewDatabase(t), newSite(t)
	d.Exec(t, "CREATE TABLE twins (a INT)", "INSERT INTO twins VALUES (1), (1), (1), (1), (1), (1)")
	receiver := s.listen(anyPort, "")
	var answering atomic.Bool
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		forward := *receiver
		forward.header = r.Header
		answers := answering.Load()
		if reply, _, err := forward.send("/stage", body); err != nil || reply.StatusCode != http.StatusOK { //nolint:bodyclose // send has closed it
			w.WriteHeader(http.StatusBadRequest)
		} else if !answers {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(relay.Close)
	run := rig.Command{
		Dir: t.TempDir(), Env: []string{"REPLICANT_HTTP_MAX_BATCH_RECORDS=2"},
		Args: []string{"run", "--source", d.URL(), "--to", relay.URL, "--format", "debezium-schema", "--until-caught-up"},
	}
	sender := run.Start(t)
	sender.WaitFor(t, "the first rows", s.has("SELECT count(*) FROM "+d.Name+".twins", "(2)"))
	sender.Kill()
	answering.Store(true)
	succeeds(t, run.Run(t))
	s.expect("SELECT count(*) FROM "+d.Name+".twins", "(6)")
}
