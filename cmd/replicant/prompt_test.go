package main

import (
	"io"
	"os"
	"testing"
)

func TestPasswordsLeaveAndComeBack(t *testing.T) {
	for _, c := range []struct{ to, bare, restored string }{
		{"postgresql://app:p@:/#$?@db:5432/shop?sslmode=require", "postgresql://app@db:5432/shop?sslmode=require", "postgresql://app:a%20%40%26@db:5432/shop?sslmode=require"},
		{"postgresql://db/shop?password=x&sslpassword=y&user=app", "postgresql://db/shop?user=app", "postgresql://db/shop?user=app&password=a%20%40%26"},
		{"kafka://app:x@one:9092,two:9092/topic", "kafka://app@one:9092,two:9092/topic", "kafka://app:a%20%40%26@one:9092,two:9092/topic"},
	} {
		in, typed, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_, _ = typed.WriteString("a @&\r\n")
		bare, changed := withoutPassword(c.to)
		restored, err := newPrompter(in, io.Discard).addPassword(t.Context(), bare)
		if _, again := withoutPassword(bare); bare != c.bare || !changed || again || restored != c.restored || err != nil {
			t.Errorf("%s became %s and then %s, %v", c.to, bare, restored, err)
		}
		_, _ = in.Close(), typed.Close()
	}
}
