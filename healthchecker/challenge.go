package healthchecker

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"net"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Any pod on the host network can reach the lock, and can choose its user. So a successor has to show that it knows the
// UID of the IngressNode, which takes the right to read that. The UID itself never crosses the socket.

const challengeSize = 32

func proof(secret types.UID, challenge []byte) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(challenge)
	return mac.Sum(nil)
}

func meetsChallenge(visitor *net.UnixConn, secret types.UID) bool {
	challenge, answer := make([]byte, challengeSize), make([]byte, sha256.Size)
	_, _ = rand.Read(challenge) // It never fails.
	if secret == "" || visitor.SetDeadline(time.Now().Add(handoverTimeout)) != nil {
		return false
	}
	if _, err := visitor.Write(append([]byte{challenged}, challenge...)); err != nil {
		return false
	}
	_, err := io.ReadFull(visitor, answer)
	return err == nil && hmac.Equal(answer, proof(secret, challenge)) && visitor.SetDeadline(time.Time{}) == nil
}

func answerChallenge(holder *net.UnixConn, secret types.UID) error {
	challenge := make([]byte, challengeSize)
	if _, err := io.ReadFull(holder, challenge); err != nil {
		return err
	}
	_, err := holder.Write(proof(secret, challenge))
	return err
}
