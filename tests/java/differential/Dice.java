package differential;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/** Every random choice of one sequence of requests. */
final class Dice {
    private final Random random;
    private double flawRate;

    Dice(long seed) {
        random = new Random(seed);
    }

    /** Most requests are made with care, or tables would never get far. */
    void beginRequest() {
        flawRate = chance(0.55) ? 0 : 0.06;
    }

    /** Whether to get the next detail wrong on purpose. */
    boolean flaw() {
        return chance(flawRate);
    }

    /** For a detail that comes up seldom. */
    boolean likelyFlaw() {
        return chance(flawRate * 2);
    }

    /** For a detail that comes up often, or spoils much. */
    boolean rareFlaw() {
        return chance(flawRate / 4);
    }

    boolean chance(double probability) {
        return random.nextDouble() < probability;
    }

    /** Both ends are included. */
    int between(int lowest, int highest) {
        return lowest + random.nextInt(highest - lowest + 1);
    }

    long anyLong() {
        return random.nextLong();
    }

    /** The value, or else null. */
    <T> T maybe(double probability, T value) {
        return chance(probability) ? value : null;
    }

    @SafeVarargs
    final <T> T oneOf(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    <T> T among(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    JsonNode among(JsonNode array) {
        return array.get(random.nextInt(array.size()));
    }

    <T> List<T> several(int fewest, int most, Supplier<T> maker) {
        List<T> made = new ArrayList<>();

        for (int left = between(fewest, most); left > 0; left--)
            made.add(maker.get());
        return made;
    }

    /** A client's time, never so near the limit on clock skew that a replay could differ. */
    long timestamp() {
        long offset = flaw() ? oneOf(-600_000, 600_000) : oneOf(-3_000, -3_000, 20_000);

        return System.currentTimeMillis() + offset;
    }
}
