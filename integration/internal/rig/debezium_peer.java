import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.debezium.connector.mysql.MySqlConnector;
import io.debezium.connector.mysql.MySqlConnectorConfig;
import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import java.io.*;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import javax.management.JMException;
import javax.management.ObjectName;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.storage.SimpleHeaderConverter;

/** Runs embedded Debezium engines on request. debezium.go is its only client. */
class Peer {
    static final ObjectMapper JSON = new ObjectMapper();
    static final Map<String, Engine> ENGINES = new ConcurrentHashMap<>();

    record Request(String id, String output, boolean placement, Map<String, String> properties) {}

    record Status(long records, boolean streaming, boolean ended, String failure, String offset) {}

    public static void main(String[] args) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(args[0], Integer.parseInt(args[1])), 0);
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext("/", Peer::serve);
        server.start();
    }

    static void serve(HttpExchange exchange) throws IOException {
        int code = 200;
        byte[] body;
        try {
            Request request = JSON.readValue(exchange.getRequestBody(), Request.class);
            body = JSON.writeValueAsBytes(answer(exchange.getRequestURI().getPath(), request));
        } catch (Throwable e) {
            code = 500;
            body = describe(e).getBytes(StandardCharsets.UTF_8);
        }
        exchange.sendResponseHeaders(code, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    static Object answer(String path, Request request) throws Exception {
        switch (path) {
            case "/ping" -> {}
            case "/start" -> ENGINES.put(request.id, new Engine(request));
            case "/stop" -> ENGINES.get(request.id).stop();
            case "/status" -> { return ENGINES.get(request.id).status(); }
            case "/properties" -> { return mysqlProperties(); }
            default -> throw new IllegalArgumentException(path);
        }
        return true;
    }

    /** The connector's ConfigDef leaves out internal properties, which ALL_FIELDS has. */
    static Map<String, String> mysqlProperties() {
        Map<String, String> defaults = new TreeMap<>();
        new MySqlConnector().config().configKeys().forEach((name, key) -> defaults.put(name, ""));
        MySqlConnectorConfig.ALL_FIELDS.forEach(f -> defaults.put(f.name(), Objects.toString(f.defaultValueAsString(), "")));
        return defaults;
    }

    static String describe(Throwable e) {
        return e.getCause() == null ? e.toString() : e + ": " + describe(e.getCause());
    }
}

class Engine implements DebeziumEngine.ChangeConsumer<ChangeEvent<SourceRecord, SourceRecord>> {
    final Peer.Request request;
    final LineFormat format;
    final OutputStream out;
    final DebeziumEngine<ChangeEvent<SourceRecord, SourceRecord>> engine;
    final Thread thread;
    final AtomicLong records = new AtomicLong();
    volatile String failure = "";

    Engine(Peer.Request request) throws Exception {
        this.request = request;
        format = new LineFormat(request.properties(), request.placement());
        out = new BufferedOutputStream(new FileOutputStream(request.output(), true), 1 << 20);
        Properties properties = new Properties();
        properties.putAll(request.properties());
        engine = DebeziumEngine.create(Connect.class).using(properties).notifying(this)
            .using((ok, message, error) -> failure = ok ? "" : message + (error == null ? "" : ": " + Peer.describe(error)))
            .build();
        thread = new Thread(engine);
        thread.start();
    }

    @Override
    public void handleBatch(List<ChangeEvent<SourceRecord, SourceRecord>> batch,
            DebeziumEngine.RecordCommitter<ChangeEvent<SourceRecord, SourceRecord>> committer) throws InterruptedException {
        try {
            // Conversion is the costliest step, and the engine's own JSON format spreads it over all cores too.
            for (byte[] line : batch.parallelStream().map(event -> format.line(event.value())).toList()) {
                out.write(line);
            }
            out.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        for (var event : batch) {
            committer.markProcessed(event);
        }
        committer.markBatchFinished();
        records.addAndGet(batch.size());
    }

    void stop() throws Exception {
        while (thread.isAlive()) {
            try {
                engine.close();
            } catch (IllegalStateException e) {
                // The engine refuses while it starts or stops by itself.
            }
            thread.join(100);
        }
        out.close();
    }

    Peer.Status status() {
        boolean ended = !thread.isAlive();
        return new Peer.Status(records.get(), streaming(), ended, failure, offset());
    }

    boolean streaming() {
        var beans = ManagementFactory.getPlatformMBeanServer();
        try {
            for (ObjectName name : beans.queryNames(new ObjectName("debezium.*:context=streaming,engine=" + request.id() + ",*"), null)) {
                return (Boolean) beans.getAttribute(name, "Connected");
            }
        } catch (JMException e) {
            // The bean went away with its engine.
        }
        return false;
    }

    String offset() {
        try (var in = new ObjectInputStream(new FileInputStream(request.properties().get("offset.storage.file.filename")))) {
            for (Object value : ((Map<?, ?>) in.readObject()).values()) {
                return new String((byte[]) value, StandardCharsets.UTF_8);
            }
        } catch (IOException | ClassNotFoundException e) {
            // The file is absent or being rewritten.
        }
        return "";
    }
}

/** Writes a record as replicant's stdout does, from the bytes that Kafka Connect would send. */
class LineFormat {
    final Converter keys, values;
    final boolean placement;
    final SimpleHeaderConverter headers = new SimpleHeaderConverter();

    LineFormat(Map<String, String> properties, boolean placement) throws ReflectiveOperationException {
        this.placement = placement;
        keys = converter(properties, "key.converter");
        values = converter(properties, "value.converter");
    }

    static Converter converter(Map<String, String> properties, String name) throws ReflectiveOperationException {
        var converter = (Converter) Class.forName(properties.getOrDefault(name, JsonConverter.class.getName())).getConstructor().newInstance();
        Map<String, String> settings = new HashMap<>();
        properties.forEach((key, value) -> {
            if (key.startsWith(name + ".")) {
                settings.put(key.substring(name.length() + 1), value);
            }
        });
        converter.configure(settings, name.equals("key.converter"));
        return converter;
    }

    byte[] line(SourceRecord r) {
        byte[] key = keys.fromConnectData(r.topic(), r.keySchema(), r.key());
        byte[] value = values.fromConnectData(r.topic(), r.valueSchema(), r.value());
        var line = new ByteArrayOutputStream(512 + (key == null ? 0 : key.length) + (value == null ? 0 : value.length));
        write(line, "{\"topic\":", utf8(r.topic()), false);
        write(line, ",\"key\":", key, keys instanceof JsonConverter);
        write(line, ",\"value\":", value, values instanceof JsonConverter);
        if (placement) {
            line.writeBytes(utf8(",\"partition\":" + r.kafkaPartition() + ",\"timestamp\":" + r.timestamp()));
        }
        String separator = ",\"headers\":{";
        for (Header header : r.headers()) {
            byte[] text = headers.fromConnectHeader(r.topic(), header.key(), header.schema(), header.value());
            write(line, separator, utf8(header.key()), false);
            write(line, ":", text, header.value() instanceof Struct && isJSON(text));
            separator = ",";
        }
        line.writeBytes(utf8(r.headers().isEmpty() ? "}\n" : "}}\n"));
        return line.toByteArray();
    }

    static void write(ByteArrayOutputStream line, String prefix, byte[] text, boolean json) {
        line.writeBytes(utf8(prefix));
        if (text == null || json) {
            line.writeBytes(text == null ? utf8("null") : text);
            return;
        }
        line.write('"');
        line.writeBytes(JsonStringEncoder.getInstance().quoteAsUTF8(new String(text, StandardCharsets.UTF_8)));
        line.write('"');
    }

    /** Connect prints a date inside a struct without quotes. */
    static boolean isJSON(byte[] text) {
        try {
            Peer.JSON.readTree(text);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
