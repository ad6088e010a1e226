package rocketmqtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/gantry/gantry/internal/remoting"
)

// CreateTopic creates a normal topic with that many queues on every broker.
// Call it before anything asks for the topic: the proxy remembers for 20 s
// that a topic is missing.
func (s *Server) CreateTopic(name string, queues int) error {
	return s.createTopic(name, queues, "NORMAL")
}

// CreateDelayTopic is [Server.CreateTopic] for the broker's own timed messages.
func (s *Server) CreateDelayTopic(name string, queues int) error {
	return s.createTopic(name, queues, "DELAY")
}

// CreateFIFOTopic is [Server.CreateTopic] for messages with a message group.
func (s *Server) CreateFIFOTopic(name string, queues int) error {
	return s.createTopic(name, queues, "FIFO")
}

// CreatePriorityTopic is [Server.CreateTopic] for the broker's own priorities, of
// which each queue is one. It needs RocketMQ 5.4.
func (s *Server) CreatePriorityTopic(name string, levels int) error {
	return s.createTopic(name, levels, "PRIORITY")
}

func (s *Server) createTopic(name string, queues int, kind string) error {
	err := s.callBrokers(remoting.PutTopic(name, queues, kind))
	if err != nil {
		return err
	}
	return s.awaitRoute(name)
}

// awaitRoute waits for the brokers to tell the name server, which they do in the background.
func (s *Server) awaitRoute(topic string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		route, err := s.call(s.NameServer(), remoting.Request{Code: remoting.GetRoute, Fields: remoting.Fields{"topic": topic}})
		if bytes.Count(route.Body, []byte(`"readQueueNums"`)) == s.options.Brokers {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("the route of %s lacks a broker", topic), err)
		}
	}
}

// CreateGroup creates a consumer group on every broker. The broker delivers a
// message retries+1 times before it dead-letters it; its own default is 16.
func (s *Server) CreateGroup(name string, retries int) error {
	return s.callBrokers(remoting.PutGroup(remoting.Group{Name: name, Retries: retries}))
}

// CreateFIFOGroup creates a group that consumes in order.
func (s *Server) CreateFIFOGroup(name string) error {
	return s.callBrokers(remoting.PutGroup(remoting.Group{Name: name, Retries: Retries, FIFO: true}))
}

// CreateUser creates a user who may do the actions (Pub, Sub) on the resources
// (Topic:NAME, Group:NAME), and nothing else. It needs [Options.User].
func (s *Server) CreateUser(user User, actions []string, resources ...string) error {
	err := s.sendObject(remoting.CreateUser, remoting.Fields{"username": user.AccessKey},
		object{"username": user.AccessKey, "password": user.SecretKey, "userType": "Normal"})
	if err != nil {
		return err
	}
	entries := make([]object, len(resources))
	for i, resource := range resources {
		entries[i] = object{"resource": resource, "actions": actions, "decision": "Allow"}
	}
	subject := "User:" + user.AccessKey
	return s.sendObject(remoting.CreateACL, remoting.Fields{"subject": subject},
		object{"subject": subject, "policies": []object{{"entries": entries}}})
}

// SetOffset sets a group's offset in one queue of every broker.
func (s *Server) SetOffset(topic, group string, queue, offset int) error {
	return s.callBrokers(remoting.Request{Code: remoting.UpdateOffset, Fields: remoting.Fields{
		"topic": topic, "consumerGroup": group, "queueId": strconv.Itoa(queue), "commitOffset": strconv.Itoa(offset),
	}})
}

// Compression is how a classic producer marks a compressed body.
type Compression int

// The marks, as bits of a message's system flag.
const (
	Uncompressed Compression = 0
	LZ4          Compression = 1<<8 | 1
	Zstd         Compression = 2<<8 | 1
	Zlib         Compression = 3<<8 | 1
)

// SendClassic stores the body as it is on the first broker, the way a producer
// of the classic protocol does. Only those producers compress.
func (s *Server) SendClassic(topic, id string, body []byte, mark Compression) error {
	return s.send(s.Brokers()[0], topic, 0, id, body, mark)
}

// SendTo stores a message in one queue of one broker. Its body is its id.
func (s *Server) SendTo(address, topic string, queue int, id string) error {
	return s.send(address, topic, queue, id, []byte(id), Uncompressed)
}

func (s *Server) send(address, topic string, queue int, id string, body []byte, mark Compression) error {
	_, err := s.call(address, remoting.Request{Code: remoting.Send, Body: body, Fields: remoting.Fields{
		"producerGroup": "rocketmqtest", "topic": topic, "defaultTopic": "TBW102", "defaultTopicQueueNums": "1",
		"queueId": strconv.Itoa(queue), "sysFlag": strconv.Itoa(int(mark)), "flag": "0",
		"bornTimestamp": strconv.FormatInt(time.Now().UnixMilli(), 10),
		"properties":    "UNIQ_KEY\x01" + id + "\x02",
	}})
	return err
}

type object map[string]any

func (s *Server) sendObject(code remoting.Code, fields remoting.Fields, body object) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return s.callBrokers(remoting.Request{Code: code, Fields: fields, Body: encoded})
}

func (s *Server) callBrokers(request remoting.Request) error {
	for _, address := range s.Brokers() {
		if _, err := s.call(address, request); err != nil {
			return err
		}
	}
	return nil
}

// call makes one request in the classic protocol, as the super user if there is one.
func (s *Server) call(address string, request remoting.Request) (remoting.Answer, error) {
	client := remoting.Client{Timeout: 30 * time.Second}
	if user := s.options.User; user != nil {
		client.AccessKey, client.SecretKey = user.AccessKey, user.SecretKey
	}
	answer, err := client.Call(context.Background(), address, request)
	if err != nil {
		err = fmt.Errorf("request %d to %s: %w", request.Code, address, err)
	}
	return answer, err
}
