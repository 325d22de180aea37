import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/**
 * Counts terms and users per board and day with Kafka Streams, and prints its posts per CPU-second.
 *
 * <p>Usage: DailyCounts.java BROKERS TOPIC POSTS memory|rocksdb STATE_FOLDER
 */
public class DailyCounts {
    private static final String STORE = "daily-counts";
    // The default of 10 MB would send most updates on to RocksDB and the changelog.
    private static final long CACHE_BYTES = 256L * 1024 * 1024;
    private static final Pattern NOT_PROSE =
            Pattern.compile("<blockquote.*?</blockquote>|<[^>]*>|https?://\\S+", Pattern.DOTALL);
    private static final Pattern WORDS = Pattern.compile("\\w+");
    private static final ObjectMapper MAPPER = new ObjectMapper();

    public static void main(String[] arguments) {
        String brokers = arguments[0], topic = arguments[1], storeKind = arguments[3], folder = arguments[4];
        Stopwatch stopwatch = new Stopwatch(Long.parseLong(arguments[2]));

        StreamsBuilder builder = new StreamsBuilder().addStateStore(store(storeKind));
        builder.stream(topic, Consumed.with(Serdes.String(), Serdes.ByteArray()))
                .process(() -> new CountPost(stopwatch), STORE);
        KafkaStreams streams = new KafkaStreams(builder.build(), new StreamsConfig(Map.of(
                StreamsConfig.APPLICATION_ID_CONFIG, topic + "-" + storeKind,
                StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, brokers,
                StreamsConfig.STATE_DIR_CONFIG, folder,
                StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, CACHE_BYTES)));
        streams.setUncaughtExceptionHandler(error -> {
            stopwatch.rate.completeExceptionally(error);
            return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
        streams.start();

        System.out.println(stopwatch.rate.join());
        // Closing would flush the cache, which is not timed and takes long.
        Runtime.getRuntime().halt(0);
    }

    private static StoreBuilder<KeyValueStore<String, Long>> store(String kind) {
        return switch (kind) {
            case "memory" -> Stores
                    .keyValueStoreBuilder(Stores.inMemoryKeyValueStore(STORE), Serdes.String(), Serdes.Long())
                    .withLoggingDisabled();
            case "rocksdb" -> Stores
                    .keyValueStoreBuilder(Stores.persistentKeyValueStore(STORE), Serdes.String(), Serdes.Long())
                    .withCachingEnabled();
            default -> throw new IllegalArgumentException("the store is memory or rocksdb, not " + kind);
        };
    }

    /** Makes one update for the author and one for each distinct term. */
    private static class CountPost extends ContextualProcessor<String, byte[], Void, Void> {
        private final Stopwatch stopwatch;
        private KeyValueStore<String, Long> totals;

        CountPost(Stopwatch stopwatch) {
            this.stopwatch = stopwatch;
        }

        @Override
        public void init(ProcessorContext<Void, Void> context) {
            super.init(context);
            totals = context.getStateStore(STORE);
        }

        @Override
        public void process(Record<String, byte[]> message) {
            JsonNode post = parse(message.value());
            JsonNode written = post.get("created_at");
            if (written == null) {
                return; // A tick, which the worker left in the topic.
            }
            String day = written.isTextual() ? written.asText().substring(0, 10) : "" + written.asLong() / 86_400;
            String boardDay = message.key() + "/" + day + "/";
            add(boardDay + "@" + post.path("author").asText(), 1);
            termsOf(post).forEach((term, uses) -> add(boardDay + term, uses));
            stopwatch.countPost();
        }

        private void add(String key, long amount) {
            Long total = totals.get(key);
            totals.put(key, total == null ? amount : total + amount);
        }
    }

    private static Map<String, Integer> termsOf(JsonNode post) {
        String text = post.path("title").asText() + " " + post.path("text").asText();
        Map<String, Integer> uses = new HashMap<>();
        Matcher word = WORDS.matcher(NOT_PROSE.matcher(text).replaceAll(" ").toLowerCase(Locale.ROOT));
        while (word.find()) {
            uses.merge(word.group(), 1, Integer::sum);
        }
        return uses;
    }

    private static JsonNode parse(byte[] json) {
        try {
            return MAPPER.readTree(json);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Times the whole JVM. The first fifth of the posts is left out, so that the JIT compiler has warmed up. */
    private static class Stopwatch {
        final CompletableFuture<Double> rate = new CompletableFuture<>();
        private final long first, last;
        private long seen;
        private Duration atFirst;

        Stopwatch(long posts) {
            first = posts / 5;
            last = posts;
        }

        void countPost() {
            seen++;
            if (seen == first) {
                atFirst = cpuTime();
            } else if (seen == last) {
                rate.complete(1000.0 * (last - first) / cpuTime().minus(atFirst).toMillis());
            }
        }

        private static Duration cpuTime() {
            return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
        }
    }
}
