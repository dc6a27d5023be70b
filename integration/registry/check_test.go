package registry

import "testing"

func TestCheckTestsSchemasAndRegistersNone(t *testing.T) {
	t.Parallel()
	s := newStream(t, createItem, insertItem, "CREATE TABLE other (id INT PRIMARY KEY)")
	if result := s.command(t, "format = 'protobuf'", "check").Run(t); result.ExitCode != 0 {
		t.Fatalf("exit code %d: %s%s", result.ExitCode, result.Stdout, result.Stderr)
	}
	if subjects, err := s.client.Subjects(t.Context()); err != nil || len(subjects) > 0 {
		t.Fatalf("check left the subjects %v (%v)", subjects, err)
	}
	succeeded(t, s.run(t, asAvro))
	s.Exec(t, "ALTER TABLE item ADD stock INT NOT NULL", "ALTER TABLE other ADD `unit-price` INT")
	s.refuse(s.topic("item") + "-value")
	failed(t, s.command(t, asAvro, "check").Run(t), "READER_FIELD_MISSING_DEFAULT_VALUE stock", "field_name_adjustment", "failures: 2")
	s.requireVersions(t, s.topic("item")+"-value", 1)
	s.fake.Close()
	failed(t, s.command(t, asAvro, "check").Run(t), "Schema Registry", "failures: 1")
}
