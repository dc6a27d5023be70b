package operate

import (
	"bytes"
	"os"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestLinesLeftInAPipeAreDeliveredAgain(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	s.catchUp()
	s.db.Exec(t, "INSERT INTO item VALUES (4, 0)")
	reader, writer, err := os.Pipe()
	rig.Must(t, err)
	command := s.command("run", "--until-caught-up")
	command.Stdout = writer
	p := command.Start(t)
	rig.Must(t, writer.Close())
	first := make([]byte, 1)
	if _, err := reader.Read(first); err != nil || !bytes.Equal(first, []byte("{")) {
		t.Fatalf("read %q, %v", first, err)
	}
	rig.Must(t, reader.Close())
	requireAll(t, s.stops(p), "has closed it")
	requireAll(t, s.catchUp(), `"key":{"id":4}`)
}
