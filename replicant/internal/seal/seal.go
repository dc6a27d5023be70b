// Package seal encrypts what a checkpoint must remember of values that its readers may not see.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"sync"
)

// The stretching slows down whoever guesses at a password with a checkpoint in hand.
// Stored values depend on all three.
const (
	purpose    = "replicant checkpoint 1"
	iterations = 200_000
	keySize    = 32
)

// Key seals, opens and signs under one secret.
type Key struct {
	aead cipher.AEAD
	// Signing is for digests that must not be guessed from the values.
	Signing []byte
}

// Seal encrypts text. It opens only with the same label.
func (k *Key) Seal(text []byte, label string) []byte {
	return k.aead.Seal(nil, nil, text, []byte(label))
}

// Open reverses Seal, and reports whether the key and the label were the right ones.
func (k *Key) Open(sealed []byte, label string) ([]byte, bool) {
	text, err := k.aead.Open(nil, nil, sealed, []byte(label))
	return text, err == nil
}

// Keyring derives each key once. The zero value is ready, and any goroutine may use it.
type Keyring struct {
	mutex sync.Mutex
	keys  map[string]*Key
}

// Key returns the key of a secret. That of the empty secret is random, and lasts as long as the keyring.
func (r *Keyring) Key(secret string) *Key {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.keys == nil {
		r.keys = map[string]*Key{}
	}
	if r.keys[secret] == nil {
		r.keys[secret] = derive(secret)
	}
	return r.keys[secret]
}

func derive(secret string) *Key {
	if secret == "" {
		secret = rand.Text()
	}
	// These fail only for sizes other than the constants'.
	material, _ := pbkdf2.Key(sha256.New, secret, []byte(purpose), iterations, 2*keySize)
	block, _ := aes.NewCipher(material[:keySize])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead: aead, Signing: material[keySize:]}
}
