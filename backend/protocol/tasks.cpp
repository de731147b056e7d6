#include "protocol/tasks.h"

#include <utility>

namespace blindspot {

int DataSet::size() const {
    const int shards = std::max(shardCount, 1);
    if (sceneSizes.empty())
        return count / shards + (shard < count % shards ? 1 : 0);
    int own = 0;
    for (int scene = shard; scene < std::ssize(sceneSizes); scene += shards)
        own += sceneSizes[static_cast<size_t>(scene)];
    return own;
}

DataSet::Piece DataSet::pieceAt(int place) const {
    const int shards = std::max(shardCount, 1);
    if (sceneSizes.empty())
        return {place, place + 1, place * shards + shard};
    Piece piece;
    for (int scene = 0; const int frames : sceneSizes) {
        if (scene++ % shards == shard) {
            piece.first = std::exchange(piece.end, piece.end + frames);
            if (place < piece.end)
                break;
        }
        piece.firstOfAll += frames;
    }
    return piece;
}

int DataSet::placeAmongAll(int place) const {
    if (shardCount == 0)
        return place;
    const Piece piece = pieceAt(place);
    return piece.firstOfAll + place - piece.first;
}

int DataSet::frameAt(int place) const {
    const int ofAll = placeAmongAll(place);
    return listed.empty() ? first + ofAll * stride : listed.at(static_cast<size_t>(ofAll));
}

} // namespace blindspot
